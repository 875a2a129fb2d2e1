"""Every processor core that is known, with all that the package needs to know of each."""

from collections.abc import Mapping

from msgspec import Struct

# Values of Arm's build attributes, from its "Addenda to the ABI".
_FPV4, _FPV5, _SINGLE_PRECISION = (5, 6), (7, 8), 1


class Architecture(Struct, frozen=True):
    """One of Arm's M-profile architectures."""

    name: str  # after "Arm"
    tags: tuple[int, ...]  # the values of Tag_CPU_arch that stand for it
    folder: str  # in which GCC keeps its libraries, and so all that a map says of the core
    usual_core: str  # that a file is taken to be for, since none names the core itself
    simd: str = ""  # CMSIS-NN's code, if the architecture leaves no choice
    includes: tuple[str, ...] = ()  # the others whose code it runs


V6 = Architecture("v6-M", (11, 12), "v6-m", "cortex-m0plus", "plain")
V7 = Architecture("v7-M", (10,), "v7-m", "cortex-m3", "plain", (V6.name,))
V7E = Architecture("v7E-M", (13,), "v7e-m", "cortex-m4", "dsp", (V6.name, V7.name))
V8_BASE = Architecture("v8-M.baseline", (16,), "v8-m.base", "cortex-m23", "plain", (V6.name,))
V8 = Architecture(
    "v8-M.mainline", (17,), "v8-m.main", "cortex-m33", "", (*V7E.includes, V7E.name, V8_BASE.name)
)
V8_1 = Architecture("v8.1-M", (21,), "v8.1-m.main", "cortex-m55", "", (*V8.includes, V8.name))
ARCHITECTURES = (V6, V7, V7E, V8_BASE, V8, V8_1)


class Core(Struct, frozen=True):
    """A processor with its floating-point unit."""

    name: str  # as 'core:' takes it
    simd: str = "plain"  # the CMSIS-NN code that `flags` select
    architecture: Architecture | None = None  # None unless it is a Cortex-M
    cpu: str = ""  # as -mcpu takes it
    fpu: str = ""  # as -mfpu takes it
    emulated_as: str = ""  # the machine's model that runs its code, if one does
    cycles: tuple[float, float] | None = None  # that an instruction of TFLM's takes, where that was published
    elf_machine: str = "EM_ARM"

    @property
    def is_arm(self) -> bool:
        """Whether the core is a Cortex-M."""
        return self.architecture is not None

    @property
    def flags(self) -> tuple[str, ...]:
        """The options that have arm-none-eabi-gcc compile for the core. Empty unless it is a Cortex-M."""
        if not self.is_arm:
            return ()
        floats = ("-mfloat-abi=hard", f"-mfpu={self.fpu}") if self.fpu else ("-mfloat-abi=soft",)
        return f"-mcpu={self.cpu}", "-mthumb", *floats


# fmt: off
CORES = {core.name: core for core in (
    Core("cortex-m0", "plain", V6, "cortex-m0", emulated_as="m0"),
    Core("cortex-m0plus", "plain", V6, "cortex-m0plus", emulated_as="m0"),
    Core("cortex-m3", "plain", V7, "cortex-m3", emulated_as="m3"),
    Core("cortex-m4", "dsp", V7E, "cortex-m4", emulated_as="m4", cycles=(1.5, 1.8)),
    Core("cortex-m4f", "dsp", V7E, "cortex-m4", "fpv4-sp-d16", emulated_as="m4", cycles=(1.5, 1.8)),
    Core("cortex-m7", "dsp", V7E, "cortex-m7", "fpv5-sp-d16", emulated_as="m7"),
    Core("cortex-m7dp", "dsp", V7E, "cortex-m7", "fpv5-d16", emulated_as="m7"),
    Core("cortex-m23", "plain", V8_BASE, "cortex-m23", emulated_as="m33"),
    Core("cortex-m33", "dsp", V8, "cortex-m33", "fpv5-sp-d16", emulated_as="m33", cycles=(1.3, 1.7)),
    Core("cortex-m55", "mve", V8_1, "cortex-m55", "auto"),
    Core("cortex-m85", "mve", V8_1, "cortex-m85", "auto"),
    Core("xtensa", elf_machine="EM_XTENSA"),
    Core("riscv32", elf_machine="EM_RISCV"),
)}
# fmt: on


def architecture_in(folder: str | None) -> Architecture | None:
    """Return the architecture whose libraries GCC keeps in a folder of this name."""
    return next((each for each in ARCHITECTURES if each.folder == folder), None)


def cores_of(architecture: Architecture) -> list[Core]:
    """Return the cores that have an architecture."""
    return [core for core in CORES.values() if core.architecture == architecture]


def usual_core(architecture: Architecture, fpu: str = "") -> Core:
    """Return the commonest core with this architecture and FPU, or else with the architecture."""
    usual = CORES[architecture.usual_core]
    if not fpu:
        return usual
    return next((core for core in (usual, *cores_of(architecture)) if core.fpu == fpu), usual)


def core_of(machine: str, attributes: Mapping[str, int]) -> Core | None:
    """Return the core that an ELF file is for, by its machine and by Arm's build attributes."""
    if machine != "EM_ARM":
        return next((core for core in CORES.values() if core.elf_machine == machine), None)
    if attributes.get("TAG_CPU_ARCH_PROFILE", ord("M")) != ord("M"):
        return None
    architecture = next((each for each in ARCHITECTURES if attributes.get("TAG_CPU_ARCH") in each.tags), None)
    return usual_core(architecture, fpu_of(attributes)) if architecture else None


def fpu_of(attributes: Mapping[str, int]) -> str:
    """Return the FPU that Arm's build attributes ask for, as -mfpu names it. Empty if they ask for none."""
    version = attributes.get("TAG_FP_ARCH")
    if version not in (*_FPV4, *_FPV5):
        return ""
    precision = "-sp" if attributes.get("TAG_ABI_HARDFP_USE") == _SINGLE_PRECISION else ""
    return f"fpv{4 if version in _FPV4 else 5}{precision}-d16"
