"""What a Zephyr build folder shows: its Kconfig, its core, its TFLM and how that is compiled."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from budget.cores import CORES, Core
from budget.errors import BudgetError
from budget.evidence import Files, Reading
from budget.evidence.compile_commands import Compilation, CompileCommands
from budget.evidence.tree import find_root
from budget.target import CMSIS_NN, REFERENCE

SOURCE = "the Zephyr build"
_KCONFIG = "zephyr/.config"
_DOMAINS = "domains.yaml"  # sysbuild's list of its images
_LIKE = {"m1": "m0", "m52": "m55"}  # cores that run the same code as a known one
_DEBUGGING = ("DEBUG", "DEBUG_OPTIMIZATIONS", "NO_OPTIMIZATIONS")


def build_of(link: Path) -> Path | None:
    """Return the Zephyr build folder whose map or ELF this is, or None if it is of no such build."""
    build = Path(os.path.abspath(link)).parent  # noqa: PTH100
    return build.parent if build.name == "zephyr" and _is_image(build.parent) else None


def build_around(path: Path) -> Path | None:
    """Return the Zephyr build folder that a path lies in, at any depth, or None."""
    return next(filter(_is_image, Path(os.path.abspath(path)).parents), None)  # noqa: PTH100


def application_in(folder: Path) -> Path | None:
    """Return a Zephyr build folder, or under sysbuild that of its application. None if it is neither."""
    # Sysbuild has a zephyr/.config too, which is not the application's.
    if default := re.search(r"""(?m)^default: *["']?([^"'\r\n]+)""", Files().text(folder / _DOMAINS)):
        folder /= default[1]
    return folder if _is_image(folder) else None


def _is_image(folder: Path) -> bool:
    return Files().exists(folder / _KCONFIG) and not Files().exists(folder / _DOMAINS)


class Build:
    """The build folder of one Zephyr image, from the moment when its Kconfig is resolved."""

    def __init__(self, folder: Path) -> None:
        found = application_in(folder)
        if found is None:
            fix = "Name the folder that 'west build' writes, once that has configured it."
            raise BudgetError(f"this is no Zephyr build: it has no {_KCONFIG}", file=folder, fix=fix)
        self.folder, self.files = found, Files()
        lines = re.findall(r"(?m)^CONFIG_(\w+)=(.*?)\r?$", self.files.text(found / _KCONFIG))
        self._options: dict[str, str] = dict(lines)
        self.commands = CompileCommands(found, self.files)

    def has(self, *options: str) -> bool:
        """Whether any of these options is on. They are named without CONFIG_."""
        return any(self._options.get(option) == "y" for option in options)

    def text(self, option: str) -> str:
        """Return the value of a string option, or "" if it is not set."""
        return self._options.get(option, "").strip('"')

    def number(self, option: str) -> int:
        """Return the value of a decimal or hexadecimal option, or 0 if it is not set."""
        text = self.text(option).lower()
        return int(text, 16 if "x" in text else 10) if re.fullmatch(r"0x[\da-f]+|\d+", text) else 0

    @property
    def board(self) -> str:
        """The board with its qualifiers, such as nrf52840dk/nrf52840, without a revision."""
        return re.sub(r"@[^/]*", "", self.text("BOARD_TARGET")) or self.text("BOARD") or "zephyr"

    @property
    def build_type(self) -> str:
        """The variant that Kconfig names, or else "debug" or "release"."""
        return self.text("BUDGET_VARIANT") or ("debug" if self.has(*_DEBUGGING) else "release")

    @property
    def is_host(self) -> bool:
        """Whether it is for a PC or a 64-bit core, whose sizes say nothing of a microcontroller's."""
        return self.has("ARCH_POSIX", "X86", "64BIT")

    @property
    def core(self) -> Core | None:
        """The core with the FPU that the build uses. None if it is not a known one."""
        if self.is_host:
            return None
        if self.has("RISCV", "XTENSA"):
            return CORES["riscv32" if self.has("RISCV") else "xtensa"]
        names = (re.fullmatch(r"CPU_CORTEX_(M\d+(?:PLUS)?)", each) for each in self._options)
        name = next((found[1].lower() for found in names if found and self.has(found[0])), "")
        if self.has("FPU") and name == "m4":
            name = "m4f"
        elif self.has("FPU") and name == "m7" and self.has("CPU_HAS_FPU_DOUBLE_PRECISION"):
            name = "m7dp"
        return CORES.get(f"cortex-{_LIKE.get(name, name)}")

    @property
    def tflm(self) -> Compilation | None:
        """How Zephyr's own TFLM is compiled. None if the build has none, or is not fully configured."""
        is_built = self.has("TENSORFLOW_LITE_MICRO")
        return self.commands.of(r"lite/micro/micro_interpreter\.cc$") if is_built else None

    def readings(self) -> Iterator[Reading]:
        """Yield how the core's code is compiled, and what Zephyr's own TFLM is built with."""
        core = self.core
        yield Reading("short_enums", self.has("ARM"), SOURCE, is_firm=False)
        if core and core.is_arm:
            yield Reading("simd", self._simd(core), SOURCE)
        if not self.has("TENSORFLOW_LITE_MICRO"):
            return  # the application brings its own
        kernels = CMSIS_NN if self.has("TENSORFLOW_LITE_MICRO_CMSIS_NN_KERNELS") else REFERENCE
        yield Reading("kernels", kernels.name, SOURCE)
        modules = self.files.text(self.folder / "zephyr_modules.txt")
        if (tree := re.search(r'(?m)^"tflite-micro":"([^"]+)"', modules)) and find_root(Path(tree[1])):
            yield Reading("tflm", Path(tree[1]), SOURCE, is_firm=False)
        # Zephyr defines none of these macros, but an application may add them.
        command = self.tflm or Compilation(self.folder, ())
        how = (SOURCE, True) if command.words else ("Zephyr's default", False)
        yield Reading("static_memory", command.defines("TF_LITE_STATIC_MEMORY"), *how)
        yield Reading("logging", not command.defines("TF_LITE_STRIP_ERROR_STRINGS"), *how)
        if kernels is CMSIS_NN:
            goals = (goal for goal in ("size", "speed") if command.defines(_macro_for(goal)))
            yield Reading("cmsis_nn_for", next(goals, "neither"), *how)

    def _simd(self, core: Core) -> str:
        if core.architecture and core.architecture.simd:
            return core.architecture.simd
        # Helium uses the FPU's registers, so the compiler leaves it alone in a build without the FPU.
        if self.has("ARMV8_1_M_MVEI") and self.has("FPU"):
            return "mve"
        return "dsp" if self.has("ARMV8_M_DSP") else "plain"


def _macro_for(goal: str) -> str:
    return f"KERNELS_OPTIMIZED_FOR_{goal.upper()}"
