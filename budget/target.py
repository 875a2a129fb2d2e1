"""What the user tells us about their TFLM build, and about ops that only they know."""

from dataclasses import dataclass
from typing import Literal

ALIGNMENT = 16  # of the arena, of what TFLM puts in it, and of the model array

Kernels = Literal["reference", "cmsis-nn", "esp-nn", "vendor"]
Simd = Literal["plain", "dsp", "mve"]


def round_up(value: int, multiple: int = ALIGNMENT) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True, slots=True)
class Target:
    """Everything about a TFLM build that changes its arena. The defaults are upstream's for a Cortex-M4."""

    kernels: Kernels = "reference"  # the needs of "esp-nn" and "vendor" kernels have to be declared
    simd: Simd = "dsp"  # which CMSIS-NN code the core selects
    cmsis_nn_for: Literal["speed", "size"] = "speed"  # upstream's OPTIMIZE_KERNELS_FOR
    short_enums: bool = True
    static_memory: bool = True  # TF_LITE_STATIC_MEMORY
    compiler: Literal["gcc", "armclang"] = "gcc"  # CMSIS-NN takes other paths under Arm Compiler 6

    @property
    def is_modelled(self) -> bool:
        """Whether the rules for its kernels were read from their source."""
        return self.kernels in ("reference", "cmsis-nn")

    def defines(self, logging: bool) -> list[str]:
        """The macros that TFLM's headers must see, as its library did."""
        wanted = {
            "TF_LITE_STATIC_MEMORY": self.static_memory,
            "CMSIS_NN": self.kernels == "cmsis-nn",
            "TF_LITE_STRIP_ERROR_STRINGS": not logging,
            "NDEBUG": not logging,
        }
        return [macro for macro, is_wanted in wanted.items() if is_wanted]

    def __str__(self) -> str:
        kernels = f"{self.kernels} kernels"
        if self.kernels == "cmsis-nn":
            variant = "plain" if self.simd == "plain" else self.simd.upper()
            kernels = f"CMSIS-NN ({variant}{', built for size' if self.cmsis_nn_for == 'size' else ''})"
        enums = "short enums" if self.short_enums else "4-byte enums"
        static = f"{'with' if self.static_memory else 'without'} TF_LITE_STATIC_MEMORY"
        return f"{kernels}, 32-bit, {enums}, {static}"


@dataclass(frozen=True, slots=True)
class DeclaredOp:
    """An op whose kernel or memory the user supplies. The figures are per node."""

    registration: str | None = None  # a C++ function that returns a pointer to the registration
    header: str | None = None  # the header that declares it
    persistent: tuple[int, ...] | None = None  # each AllocatePersistentBuffer call, in bytes
    scratch: tuple[int, ...] | None = None  # each RequestScratchBufferInArena call, in bytes
