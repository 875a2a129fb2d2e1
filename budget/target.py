"""The description of a TFLM build: its kernels, release and quirks, and the ops that only the user knows."""

import re
from enum import StrEnum
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

ALIGNMENT = 16  # of the arena, of what TFLM puts in it, and of the model array

ANSI = "ansi"  # in place of a version of ESP-NN: its plain C, which is the same in all of them

REFUSALS = ("missing", "types", "constants", "shapes", "quantisation", "per-channel", "kernel")

SIMD = ("plain", "dsp", "mve")

# The releases that the rules tell apart. TFLM has no versions, so the last two are named by a month.
EARLY = "early"  # before September 2021
OLDER = "older"  # until December 2024
DECEMBER_2024 = "2024-12"
OCTOBER_2026 = "2026-10"  # in tflite::micro, and with larger options for FULLY_CONNECTED

# Which of its KERNELS_OPTIMIZED_FOR_ macros TFLM is built with. Zephyr defines neither.
GOALS = ("speed", "size", "neither")

ESP32, S3, P4, S31 = "esp32", "esp32s3", "esp32p4", "esp32s31"
TUNED_CHIPS = (ESP32, S3, P4, S31)  # those for which some ESP-NN has code of their own


def round_up(value: int, multiple: int = ALIGNMENT) -> int:
    """Return the least multiple of `multiple` that is not below `value`. The default is TFLM's alignment."""
    return -(-value // multiple) * multiple


def version_numbers(version: str) -> tuple[int, ...]:
    """Return the three numbers that a version starts with, as in 1.1.2~1. Empty if it does not."""
    found = re.match(r"(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?!\d)", version)
    return tuple(map(int, found.groups())) if found else ()


class Quirk(StrEnum):
    """What sets a tree apart from others of its release, beyond the sizes of its buffers."""

    FORK = "fork"  # a vendor has changed its kernels
    NO_PER_CHANNEL = "no-per-channel-dense"
    OLD_LSTM = "old-lstm"
    ONE_PLAN = "one-plan"  # it reads an offline plan for the first subgraph only
    OLD_PLANNER = "old-planner"  # it plans each subgraph by itself
    EVERY_ZERO_POINT = "every-zero-point"  # it reads one for each scale
    ERROR_REPORTER = "error-reporter"  # its allocators point to one, as until September 2022
    DENSE_MULTIPLIERS = "dense-multipliers"  # CMSIS-NN keeps them for every int8 layer, as in spring 2022
    SHORT_CONV_DATA = "short-conv-data"  # esp-tflite-micro 1.3.0 to 1.3.3 write past CONV_2D's op data
    MORE_ESP_KERNELS = "more-esp-kernels"  # esp-tflite-micro has its own LOGISTIC, QUANTIZE and others
    MAYBE_MORE_ESP_KERNELS = "maybe-more-esp-kernels"  # nothing shows whether it has
    GENERIC_ESP32 = "generic-esp32"  # its ESP-NN has no code of its own for the original ESP32
    ONE_BATCH = "one-batch-pooling"  # CMSIS-NN's pooling writes only the first batch, as until June 2026
    MAYBE_ONE_BATCH = "maybe-one-batch-pooling"  # nothing shows whether it does
    MENDED_ROWS = "mended-transpose-rows"  # CMSIS-NN is from July 2026 on, and transposes every row
    STATIC_LAYOUTS = "static-layouts"  # its C structures ignore TF_LITE_STATIC_MEMORY
    NEWER = "newer"  # it shows signs of being newer than the rules
    UINT8 = "uint8:"  # before the name of an op that still runs on uint8
    REFERENCE = "reference:"  # before the name of an op that has no optimised kernel yet
    ESP_NN_FORM = "esp-nn-form:"  # before the form of ESP-NN's scratch that one variant of a build has


class KernelSet(NamedTuple):
    """What can be said of a set of kernels without its rules, which are in `budget.tflm.backends`."""

    name: str  # as 'kernels:' takes it
    title: str
    macro: str = ""  # that a build with it defines
    symbols: str = ""  # a pattern for the start of the names of its library's functions and files
    is_modelled: bool = True  # its rules were read from its source
    has_variants: bool = False  # its code depends on `simd`, `cmsis_nn_for` and `compiler`
    wraps_others: bool = False  # a link with it may hold any other set's library
    has_chips: bool = False  # its code depends on `chip` and `esp_nn`

    @property
    def is_reference(self) -> bool:
        """Whether these are TFLM's own kernels, which call no library."""
        return not self.symbols


REFERENCE = KernelSet("reference", "reference")
# CMSIS-DSP also starts its names with arm_, so CMSIS-NN's are spelt out.
CMSIS_NN = KernelSet(
    "cmsis-nn",
    "CMSIS-NN",
    "CMSIS_NN",
    r"arm_(nn_|nn(tables|support)|convolve|depthwise|transpose_(conv|s8|f\d)|fully_connected|avg_?pool|max_?pool"
    r"|softmax|elementwise_|svdf|lstm|relu|batch_(matmul|norm)|vector_sum|concatenation_|reshape_|pad_"
    r"|m(ax|in)imum_|q7_to_q15_(\w+_)?(with_offset|no_shift)|s8_to_s16)",
    has_variants=True,
)
ESP_NN = KernelSet("esp-nn", "ESP-NN", "ESP_NN", "esp_nn_", has_chips=True)
_VENDORS = "xa_nn_|mli_krn_|riscv_nn_|muriscv_nn_|sli?_mvp_|sl_math_mvp|tflite::sl::"
KERNEL_SETS = {
    kernels.name: kernels
    for kernels in (
        REFERENCE,
        CMSIS_NN,
        ESP_NN,
        KernelSet("vendor", "vendor", "", _VENDORS, is_modelled=False, wraps_others=True),
    )
}


def kernel_title(name: str) -> str:
    """Return the title of a kernel set. A stored file may name one that only a later release knows."""
    return KERNEL_SETS[name].title if name in KERNEL_SETS else name


class Target(Struct, frozen=True):
    """Everything about a TFLM build that changes its arena. The defaults are upstream's for a Cortex-M4."""

    kernels: str = REFERENCE.name  # one of KERNEL_SETS
    simd: str = "dsp"  # which CMSIS-NN code the core selects: one of SIMD
    cmsis_nn_for: str = "speed"  # one of GOALS, or "unknown"
    short_enums: bool = True
    static_memory: bool = True  # TF_LITE_STATIC_MEMORY
    compiler: str = "gcc"  # or "armclang", under which CMSIS-NN takes other paths
    chip: str = ""  # as ESP-IDF names it: "esp32s3"
    esp_nn: str = ""  # its version, or ANSI; empty if that is not known
    release: str = ""  # empty if it is not known; the figures are then the newest release's
    quirks: tuple[str, ...] = ()

    # In bytes. A test runs the same rules with 8, to compare them with a PC's TFLM.
    pointer: ClassVar[int] = 4

    @property
    def is_older(self) -> bool:
        """Whether the release is from before December 2024, so that its arena can only be bounded."""
        return self.release in (EARLY, OLDER)

    @property
    def has_small_structures(self) -> bool:
        """Whether tensors and nodes have the layouts of TF_LITE_STATIC_MEMORY."""
        return self.static_memory or Quirk.STATIC_LAYOUTS in self.quirks

    @property
    def has_early_esp_nn(self) -> bool:
        """Whether its ESP-NN is too early for an esp-tflite-micro that has the further kernels."""
        return (1, 0, 0) <= version_numbers(self.esp_nn) <= (1, 2, 3)

    @property
    def has_more_esp_kernels(self) -> bool | None:
        """Whether esp-tflite-micro has its own LOGISTIC, QUANTIZE and others. None if that is not known."""
        if Quirk.MORE_ESP_KERNELS in self.quirks:
            return True
        if Quirk.MAYBE_MORE_ESP_KERNELS in self.quirks or not (self.release or self.has_early_esp_nn):
            return None
        return self.release == OCTOBER_2026

    @property
    def kernel_set(self) -> KernelSet:
        """The row of KERNEL_SETS for its kernels. A name that has no row gets one that is not modelled."""
        return KERNEL_SETS.get(self.kernels) or KernelSet(self.kernels, self.kernels, is_modelled=False)

    @property
    def is_modelled(self) -> bool:
        """Whether the rules for its kernels were read from their source."""
        return self.kernel_set.is_modelled

    @property
    def essence(self) -> "Target":
        """The target without what its kernels ignore, so that two targets with the same arenas are equal."""
        is_tuned = self.kernel_set.has_chips and (self.chip in TUNED_CHIPS or not self.chip)
        simd = self.simd if self.kernel_set.has_variants else "dsp"
        return replace(self, simd=simd, chip=self.chip if is_tuned else "other")

    def defines(self, logging: bool) -> list[str]:
        """Return the macros that TFLM's headers must see, as its library did."""
        wanted = {
            "TF_LITE_STATIC_MEMORY": self.static_memory,
            self.kernel_set.macro: self.is_modelled,
            "TF_LITE_STRIP_ERROR_STRINGS": not logging,
            "NDEBUG": not logging,
        }
        return [macro for macro, is_wanted in wanted.items() if macro and is_wanted]

    def __str__(self) -> str:
        kernels = f"{self.kernels} kernels"
        if self.kernel_set.has_variants:
            variant = "plain" if self.simd == "plain" else self.simd.upper()
            goals = {"size": ", built for size", "neither": ", built for neither speed nor size"}
            kernels = f"{self.kernel_set.title} ({variant}{goals.get(self.cmsis_nn_for, '')})"
        elif self.kernel_set.has_chips:
            known = ", ".join(filter(None, (self.esp_nn, self.chip)))
            kernels = f"{self.kernel_set.title} ({known})" if known else kernels
        enums = "short enums" if self.short_enums else "4-byte enums"
        static = f"{'with' if self.static_memory else 'without'} TF_LITE_STATIC_MEMORY"
        age = {OLDER: ", from before December 2024", EARLY: ", from before September 2021"}
        return f"{kernels}, 32-bit, {enums}, {static}{age.get(self.release, '')}"


class DeclaredOp(Struct, frozen=True):
    """An op whose kernel or memory the user supplies. The figures are per node."""

    registration: str | None = None  # a C++ function that returns a pointer to the registration
    header: str | None = None  # the header that declares it
    persistent: tuple[int, ...] | None = None  # each AllocatePersistentBuffer call, in bytes
    scratch: tuple[int, ...] | None = None  # each RequestScratchBufferInArena call, in bytes
    accept: tuple[str, ...] = ()  # those of REFUSALS that do not hold for the user's TFLM
