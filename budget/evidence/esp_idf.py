"""What an ESP-IDF project shows: its chip, its TFLM and its ESP-NN."""

import re
from collections.abc import Iterator
from pathlib import Path

from budget.evidence import Files, Reading
from budget.evidence.components import find_component, places
from budget.evidence.tree import ESP_NN_OPTION, LAST_KNOWN_COMPONENT, RESOLVER_HEADER, Tree
from budget.target import (
    ANSI,
    DECEMBER_2024,
    ESP32,
    ESP_NN,
    OCTOBER_2026,
    OLDER,
    REFERENCE,
    Quirk,
    Target,
    version_numbers,
)

_CHIP = r'(?m)^CONFIG_IDF_TARGET="?(\w+)'
_IS_OFF = rf"(?m)^(# {ESP_NN_OPTION} is not set|{ESP_NN_OPTION}=n?\s*$)"
_TFLM, _NN = ("esp-tflite-micro", "tflite-lib"), ("esp-nn",)
_FIRST_WITH_OPTION = (1, 4, 1)


def read_project(folder: Path, chip: str, files: Files) -> Iterator[Reading]:
    """Yield the chip, the kernels, the TFLM tree and the ESP-NN that an ESP-IDF project shows.

    Any other kind of project yields nothing. `chip` is the board's, if a board is named.
    """
    name, settings = _sdkconfig(folder, chip, files)
    if found := chip_in(settings):
        yield Reading("chip", found, name)
        yield Reading("kernels", ESP_NN.name, name, is_firm=False)
    if tree := next((each for each in places(folder, _TFLM) if files.exists(each / RESOLVER_HEADER)), None):
        yield Reading("tflm", tree, "the project's components", is_firm=False)
    is_plain, is_off = _choices(settings)
    if is_off and _heeds_option(folder, tree, files):
        yield Reading("kernels", REFERENCE.name, name)
        return
    if re.search(f"(?m)^{ESP_NN_OPTION}=y", settings):
        yield Reading("kernels", ESP_NN.name, name)
    if is_plain:
        yield Reading("esp_nn", ANSI, name)
        return
    if "\nCONFIG_NN_OPTIMIZED=y" in settings:
        yield Reading("esp_nn", "", name)
    if (settings or tree) and (esp_nn := find_component(folder, _NN, files)).version:
        yield Reading("esp_nn", esp_nn.version, esp_nn.source)


def chip_in(settings: str) -> str:
    """Return the chip that the text of an sdkconfig names, or "" if it names none."""
    found = re.search(_CHIP, settings)
    return found[1] if found else ""


def read_components(folder: Path, target: Target, files: Files) -> Iterator[Reading]:
    """Yield what the project's components add to `target`, which has all that its TFLM tree shows."""
    if not (target.chip or target.kernel_set.has_chips):
        return
    if not target.release and (tflm := find_component(folder, _TFLM, files)).version:
        release, quirks = _age(version_numbers(tflm.version))
        if release:
            yield Reading("release", release, tflm.source)
        yield from (Reading("quirk", quirk, tflm.source) for quirk in quirks)
    if (
        target.chip == ESP32
        and not target.has_early_esp_nn
        and (own := find_component(folder, _NN, files).folder)
    ):
        sources = own / "src/convolution"
        if files.exists(sources / "esp_nn_conv_opt.c") and not files.exists(sources / "esp_nn_conv_esp32.c"):
            yield Reading("quirk", Quirk.GENERIC_ESP32, own.name)


def _age(version: tuple[int, ...]) -> tuple[str, list[Quirk]]:
    """Return the release of TFLM in a version of esp-tflite-micro, or "" if not known, and its quirks."""
    if version >= (1, 4, 3):
        newer = [Quirk.NEWER] if version > LAST_KNOWN_COMPONENT else []
        return OCTOBER_2026, [Quirk.MORE_ESP_KERNELS, Quirk.STATIC_LAYOUTS, *newer]
    if version == (1, 4, 2):
        return "", [Quirk.MORE_ESP_KERNELS]
    if version == (1, 4, 1):
        return DECEMBER_2024, [Quirk.MAYBE_MORE_ESP_KERNELS]
    if version >= (1, 3, 4):
        return DECEMBER_2024, []
    if version >= (1, 3, 3):
        return DECEMBER_2024, [Quirk.NO_PER_CHANNEL, Quirk.SHORT_CONV_DATA]
    if version >= (1, 3, 0):
        return OLDER, [Quirk.NO_PER_CHANNEL, Quirk.SHORT_CONV_DATA]
    return OLDER, [Quirk.NO_PER_CHANNEL]


def _choices(settings: str) -> tuple[bool, bool]:
    """Whether the settings ask for ESP-NN's plain C, and whether they turn ESP-NN off."""
    return bool(re.search(r"(?m)^CONFIG_NN_ANSI_C=y", settings)), bool(re.search(_IS_OFF, settings))


def _heeds_option(folder: Path, tree: Path | None, files: Files) -> bool:
    """Whether ESP-NN can be turned off. An earlier esp-tflite-micro ignores the line."""
    if tree:
        return Tree(tree, files).has_esp_nn_option()
    version = version_numbers(find_component(folder, _TFLM, files).version)
    return not version or version >= _FIRST_WITH_OPTION


def _sdkconfig(folder: Path, chip: str, files: Files) -> tuple[str, str]:
    """Return the name and the text of the project's settings."""
    if text := files.text(folder / "sdkconfig"):
        return "sdkconfig", text
    # PlatformIO keeps one for each environment.
    if files.exists(folder / "platformio.ini"):
        texts = {path.name: files.text(path) for path in sorted(folder.glob("sdkconfig.*"))}
        chips = {name: found for name, text in texts.items() if (found := chip_in(text))}
        names = [name for name in chips if chip in ("", chips[name]) and not name.endswith(".old")]
        if len({(chips[name], *_choices(texts[name])) for name in names}) == 1:
            return names[0], texts[names[0]]
    return "sdkconfig.defaults", files.text(folder / "sdkconfig.defaults")
