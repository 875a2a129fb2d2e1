"""The forms that ESP-NN's scratch sizes have had, and which of them a build may have."""

from enum import IntEnum

from msgspec.structs import replace

from budget.target import ANSI, ESP32, P4, S3, S31, TUNED_CHIPS, Quirk, Target, version_numbers
from budget.tflm.kernel import NoRule


class Form(IntEnum):
    """One state of the sizing functions, in the order of their history."""

    GENERIC = 0  # the code for any chip, whose convolutions ask for nothing
    V1_0_0 = 1
    V1_2_0 = 2
    V1_2_1 = 3
    V1_2_3 = 4
    AUGUST_2026 = 5  # 1.2.3 with a mended depthwise size on the S3
    V1_5_0 = 6
    AFTER_1_5_0 = 7  # the repository's state later on, whose manifest may still say 1.5.0


_LAST = (1, 5, 0)
_EARLY = {
    S3: {(1, 0, 0): Form.V1_0_0, (1, 2, 0): Form.V1_2_0, (1, 2, 1): Form.V1_2_1, (1, 2, 3): Form.V1_2_3},
    P4: {(1, 0, 0): Form.GENERIC, (1, 1, 0): Form.V1_0_0, (1, 2, 3): Form.V1_2_3},
    S31: {(1, 0, 0): Form.GENERIC},
}
_LATE = (Form.V1_5_0, Form.AFTER_1_5_0)
_ALL = {
    S3: (*_EARLY[S3].values(), Form.AUGUST_2026, *_LATE),
    P4: (*_EARLY[P4].values(), *_LATE),
    S31: (Form.GENERIC, Form.V1_2_3, *_LATE),
}


def possible_forms(target: Target) -> tuple[Form, ...]:
    """Return each form that the build may have. For a version that was not examined, that is all of them."""
    for quirk in target.quirks:
        if quirk.startswith(Quirk.ESP_NN_FORM):
            return (Form[quirk.removeprefix(Quirk.ESP_NN_FORM)],)
    version = version_numbers(target.esp_nn)
    if target.esp_nn == ANSI or target.chip not in TUNED_CHIPS:
        return (Form.GENERIC,)
    if target.chip == ESP32:
        is_generic = () < version < _LAST or Quirk.GENERIC_ESP32 in target.quirks
        return (Form.GENERIC,) if is_generic else (Form.GENERIC, Form.AFTER_1_5_0)
    if target.has_early_esp_nn:
        return (max(form for first, form in _EARLY[target.chip].items() if first <= version),)
    return _LATE if version == _LAST else _ALL[target.chip]


def require_chip(target: Target) -> None:
    """Raise NoRule if the code that is compiled depends on a chip that is not known."""
    if target.esp_nn != ANSI and not target.chip:
        raise NoRule("ESP-NN has other code for each chip", "Name an ESP32 board, or give yours a 'base'.")


def chips_with_own_scratch(target: Target) -> list[str]:
    """Return the chips on which the target's ESP-NN may ask for more than its generic code does."""
    return [chip for chip in TUNED_CHIPS if any(possible_forms(replace(target, chip=chip)))]


def is_mended(target: Target) -> bool:
    """Whether the chip's own kernels are of 1.5.0 or later, and so keep within their scratch."""
    return target.chip in _ALL and version_numbers(target.esp_nn) >= _LAST


def why_unknown(target: Target) -> str | None:
    """Return why the build may have a form that is not among the known ones, if it may."""
    version = version_numbers(target.esp_nn)
    is_examined = target.esp_nn == ANSI or target.has_early_esp_nn or version == _LAST
    if version > _LAST or (target.chip in _ALL and not is_examined):
        subject = f"ESP-NN {target.esp_nn}" if version else "ESP-NN's version is not given (--esp-nn), so it"
        return f"{subject} is taken to ask for the most scratch that any known version does"
    return None


def variants(target: Target) -> list[Target]:
    """Return a target for each form, with and without the further kernels where those are in question."""
    forms, is_open = possible_forms(target), target.has_more_esp_kernels is None
    if len(forms) == 1 and not is_open:
        return []
    choices = [(), (Quirk.MORE_ESP_KERNELS,)] if is_open else [()]
    return [
        replace(target, quirks=(*target.quirks, f"{Quirk.ESP_NN_FORM}{form.name}", *more))
        for form in forms
        for more in choices
    ]


def has_more_kernels(target: Target) -> bool:
    """Whether to count the further kernels of esp-tflite-micro. In doubt they count, but for one variant."""
    if target.has_more_esp_kernels is None:
        return not any(quirk.startswith(Quirk.ESP_NN_FORM) for quirk in target.quirks)
    return target.has_more_esp_kernels
