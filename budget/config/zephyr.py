"""The board and the settings that a Zephyr build supplies."""

from collections.abc import Iterator

from msgspec.structs import replace

from budget.config.board import Board
from budget.config.catalogue import CATALOGUE
from budget.config.from_build import settled
from budget.config.settings import Config, Measuring, Model
from budget.evidence.zephyr import SOURCE, Build
from budget.records.link import Bank
from budget.units import KIB, Percent

# No structure of TFLM's more than doubles when its pointers do.
_HOST_FACTOR = 2


def board_of(build: Build) -> Board:
    """Return the board that a build is for. Its `part` is the catalogue's board with that chip, if any."""
    core, chip = build.core, build.text("SOC").lower()
    named = (board for board in CATALOGUE if chip.startswith(board.name))
    # "esp32" starts the names of other chips too, and all that the catalogue lacks have another kind of core.
    alike = (board for board in named if board.core and core and board.core.elf_machine == core.elf_machine)
    part = max(alike, key=lambda board: len(board.name), default=Board(""))
    # Only SysTick counts the core's own cycles.
    clock = build.number("SYS_CLOCK_HW_CYCLES_PER_SEC") if build.has("CORTEX_M_SYSTICK") else part.clock
    return Board(
        build.board,
        core=core,
        clock=clock or None,
        banks=tuple(bank for bank in _banks(build) if bank.length > 0),
        source=SOURCE,
        npu="Ethos-U" if build.has("ARM_ETHOS_U", "ETHOS_U") else "",
        part=part.name,
        is_from_build=True,
    )


def _banks(build: Build) -> Iterator[Bank]:
    """Yield the image's slot and the main RAM, as Zephyr's linker script for a Cortex-M has them."""
    if not build.has("CPU_CORTEX_M") or build.has("HAVE_CUSTOM_LINKER_SCRIPT"):
        return
    if build.has("XIP"):
        offset = build.number("FLASH_LOAD_OFFSET")
        slot = build.number("FLASH_LOAD_SIZE") or build.number("FLASH_SIZE") * KIB - offset
        origin = build.number("FLASH_BASE_ADDRESS") + offset
        yield Bank("FLASH", "flash", origin, slot - build.number("ROM_END_OFFSET"))
    yield Bank("RAM", "sram", build.number("SRAM_BASE_ADDRESS"), build.number("SRAM_SIZE") * KIB)


def with_zephyr(config: Config, build: Build) -> Config:
    """Return the settings with what the build shows of its core and its TFLM."""
    config = settled(config, build.readings())
    config = replace(
        config,
        build=build.folder,
        measure=_measuring(config.measure, build),
        watched=(*config.watched, *build.files.asked),
    )
    return _for_host(config) if build.is_host else config


def _measuring(stated: Measuring, build: Build) -> Measuring:
    """Return the compiler, the flags and the archives of the build's TFLM, unless a library is named."""
    tflm = build.tflm
    if stated.library or not (tflm and tflm.archive and build.has("CPU_CORTEX_M")):
        return stated
    cmsis_nn = build.commands.of(r"/Source/NNSupportFunctions/")
    floats = () if build.has("FPU") else ("-mfloat-abi=soft",)  # the compiler's default, but not the core's
    return replace(
        stated,
        library=tflm.archive,
        cxx=tflm.compiler if stated.cxx == Measuring().cxx else stated.cxx,
        sources=(*stated.sources, *filter(None, [cmsis_nn and cmsis_nn.archive])),
        include=(*stated.include, *tflm.include_dirs),
        flags=(*floats, *tflm.flags, *stated.flags),
        is_from_build=True,
    )


def _for_host(config: Config) -> Config:
    """Return the settings that make the generated code work on a PC, where no limit applies."""
    return replace(
        config.without_limits(),
        models=tuple(map(_model_for_host, config.models)),
        specialise="on" if config.specialise == "shapes" else config.specialise,
        strict=False,
        is_host=True,
    )


def _model_for_host(model: Model) -> Model:
    """Return the model with room for 64-bit pointers, and without what only the board's link can give."""

    def enlarged(size: int | None) -> int | None:
        return size and size * _HOST_FACTOR

    parts = (replace(part, size=enlarged(part.size), section=None, region=None) for part in model.parts)
    return replace(
        model,
        margin=Percent(100 * (_HOST_FACTOR - 1)),
        size=enlarged(model.size),
        parts=tuple(parts),
        model_section=None,
        arena_section=None,
        arena_region=None,
        measured=False,
        bake=False,
    )
