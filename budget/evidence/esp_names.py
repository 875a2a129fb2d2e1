"""What the names in a map or an ELF show of its ESP-NN and its esp-tflite-micro."""

import re
from collections.abc import Collection, Iterator

from budget.evidence import Reading
from budget.evidence.linked_names import SOURCE
from budget.target import ANSI, DECEMBER_2024, ESP32, P4, S3, S31, Quirk, Target, version_numbers

Getters = Collection[tuple[str, str]]  # the op and the variant of each sizing function

_GETTER = re.compile(r"esp_nn_get_(conv|depthwise_conv|softmax)_scratch_size_(riscv_pie|[a-z0-9]+)")
_GENERIC, _PIE = "opt", "riscv_pie"  # the second serves the P4 and the S31
# From 1.3.4 on, one function calls both dense routines. Link-time optimisation may hide either.
_DENSE = "esp_nn_fully_connected_s8"
_PER_CHANNEL_DENSE = re.compile(r"esp_nn_fully_connected_per_ch|FullyConnectedPerChannel|\.lto_priv")
_TABLE_KERNEL = re.compile(r"(Logistic|Quantize|HardSwish)(Prepare)?Lut")
_OP_WITH_TABLE = re.compile(r"Register_(LOGISTIC|QUANTIZE|HARD_SWISH)")


def sizing_functions(names: str) -> Getters:
    """Return the op and the variant of each of ESP-NN's scratch-sizing functions among these names."""
    return set(_GETTER.findall(names))


def read_esp_nn(getters: Getters, target: Target) -> Iterator[Reading]:
    """Yield the chip, where the code is for one, and whether it is ESP-NN's plain C."""
    variants = {variant for _, variant in getters}
    for variant in sorted(variants):
        if variant in (P4, _PIE):
            yield Reading("chip", S31 if target.chip == S31 else P4, SOURCE)
        elif variant.startswith(ESP32):
            yield Reading("chip", variant, SOURCE)
    if variants:
        yield Reading("esp_nn", ANSI if variants == {ANSI} else "", SOURCE)


def version_against(getters: Getters, target: Target) -> str:
    """Return the versions of ESP-NN that the functions are of, in words. Empty if the target's may be one."""
    version, variants = version_numbers(target.esp_nn), {variant for _, variant in getters}
    if not version:
        return ""
    if ESP32 in variants and version < (1, 5, 0):
        return "1.5.0 or later"
    if _PIE in variants and version <= (1, 2, 3):
        return "later than 1.2.3"
    if ("softmax", S3) in getters:
        return "later than 1.2.0" if version <= (1, 2, 0) else ""
    if target.chip == S3 and ("softmax", _GENERIC) in getters and version > (1, 2, 0):
        return "1.2.0 or earlier"
    return ""


def read_esp_quirks(names: str, target: Target, *, is_dated_by_link: bool) -> Iterator[Reading]:
    """Yield the quirks that the symbols show, and that the target does not have yet.

    `is_dated_by_link` says that no tree or manifest has shown any.
    """
    quirks = []
    is_open = is_dated_by_link and target.release == DECEMBER_2024  # so it is 1.3.3 to 1.4.2
    if _TABLE_KERNEL.search(names):
        quirks.append(Quirk.MORE_ESP_KERNELS)
    elif is_open and _DENSE in names and not _PER_CHANNEL_DENSE.search(names):
        quirks += [Quirk.NO_PER_CHANNEL, Quirk.SHORT_CONV_DATA]  # it is 1.3.3
    elif is_open and not (target.has_early_esp_nn or _OP_WITH_TABLE.search(names)):
        quirks.append(Quirk.MAYBE_MORE_ESP_KERNELS)
    variants = {variant for op, variant in sizing_functions(names) if op != "softmax"}
    if (
        target.chip == ESP32
        and _GENERIC in variants
        and ESP32 not in variants
        and not target.has_early_esp_nn
    ):
        quirks.append(Quirk.GENERIC_ESP32)
    return (Reading("quirk", quirk, SOURCE) for quirk in quirks if quirk not in target.quirks)
