"""The tables that come with the package, and the choice of a table for some settings."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from budget.config import Config
from budget.cores import CORES, architecture_in, cores_of
from budget.errors import BudgetError
from budget.files import peek
from budget.footprint.result import Footprint
from budget.forecast.table import ForecastTable
from budget.forecast.table_file import read_table
from budget.target import kernel_title

FOLDER = Path(__file__).parent / "tables"
HOW_TO_CALIBRATE = (
    "Make a table from your TFLM library with 'budget calibrate LIBRARY --out FILE', and name it with "
    "--table or 'tflm: {table: FILE}'."
)


def file_name(core: str, kernels: str, logging: bool, optimize: str) -> str:
    """Return the name that the shipped table for such a build has, whether or not there is one."""
    return f"{core}_{kernels}_{optimize}_{'logging' if logging else 'quiet'}.json"


def likely_cores(footprint: Footprint) -> list[str]:
    """Return the cores with shipped tables that the link's C library may be for, the commonest first."""
    architecture = architecture_in(footprint.cpu)
    cores = cores_of(architecture) if architecture else []
    return [core.name for core in cores if any(FOLDER.glob(f"{core.name}_*.json"))]


@cache
def shipped_table(core: str, kernels: str, logging: bool, optimize: str) -> ForecastTable | None:
    """Return the table that comes with the package for such a build. None if there is none."""
    path = FOLDER / file_name(core, kernels, logging, optimize)
    return read_table(path) if path.is_file() else None


def shipped_tables(core: str, kernels: str, logging: bool) -> Iterator[ForecastTable]:
    """Yield the shipped table for each level of optimisation that has one, the default first."""
    return filter(None, (shipped_table(core, kernels, logging, level) for level in ("default", "size")))


def logging_pair(table: ForecastTable) -> tuple[ForecastTable, ForecastTable] | None:
    """Return the shipped tables for this table's core, kernels and optimisation: with logging, and without.

    Returns None unless there are both.
    """
    build = table.build
    loud, quiet = (shipped_table(build.core, build.kernels, on, build.optimize) for on in (True, False))
    return (loud, quiet) if loud and quiet else None


def own_source(config: Config) -> Path | None:
    """Return the path of the user's own table, or else of their library. None if neither is named."""
    return config.table or (None if config.measure.is_from_build else config.measure.library)


def own_table(path: Path | None) -> ForecastTable | None:
    """Return the user's table, or the one that their library gives. None without a path."""
    if path is None:
        return None
    if peek(path, 2) == b"!<":  # an archive, thin or not
        from budget.forecast.calibration import calibrate

        return calibrate(path)
    return read_table(path)


def table_for(config: Config, own: ForecastTable | None) -> ForecastTable | None:
    """Return the table to forecast with: the user's own, or else the shipped one that fits, or else None.

    Raises BudgetError if their own is for other kernels than the settings name.
    """
    target, core = config.target, config.core
    if own and own.build.kernels != target.kernels and not target.kernel_set.wraps_others:
        theirs, ours = map(kernel_title, (own.build.kernels, target.kernels))
        raise BudgetError(
            f"it describes {theirs} kernels, but the arena would be computed for {ours} kernels",
            file=own_source(config),
            fix=f"Set 'kernels: {own.build.kernels}', or pass --kernels {own.build.kernels}.",
        )
    if own or not core or _unlike_shipped(config):
        return own
    return shipped_table(core.name, target.kernels, config.logging, config.optimize)


def why_no_table(config: Config) -> str:
    """Return the note that says why no shipped table fits these settings, and what to do about it."""
    core, kernels = config.core, config.target.kernels
    if not core:
        return "TFLM's Flash is not forecast, because the core is not known. Name it with --core."
    lacking = _unlike_shipped(config)
    other = None if lacking else next(shipped_tables(core.name, kernels, config.logging), None)
    if other:
        lacking = f"'optimize: {config.optimize}' (there is one for '{other.build.optimize}')"
    build = f"{core.name} with {lacking or f'{kernel_title(kernels)} kernels'}"
    return f"TFLM's Flash is not forecast: there is no table for {build}. {HOW_TO_CALIBRATE}"


def caveats(config: Config, table: ForecastTable, is_own: bool) -> Iterator[str]:
    """Yield a sentence for each way in which the table's build is not the one that the settings describe."""
    build, target = table.build, config.target
    if config.core and config.core.name != build.core:
        yield f"The forecast table is for {build.core}, but the core is {config.core.name}."
    yield from table_gaps(table)
    differences = {
        "short enums": build.short_enums != target.short_enums and build.core.startswith("cortex"),
        "TF_LITE_STATIC_MEMORY": not is_own and not target.static_memory,
        "CMSIS-NN's OPTIMIZE_KERNELS_FOR": not is_own and target.cmsis_nn_for == "size",
    }
    if differing := [name for name, differs in differences.items() if differs]:
        yield f"The forecast table's build differs from yours in {' and '.join(differing)}."


def table_gaps(table: ForecastTable) -> Iterator[str]:
    """Yield a sentence for each thing that a table leaves out, whatever the settings are."""
    if not table.build.c_library:
        yield (
            "The table leaves out the C library code that TFLM pulls in. To count it, calibrate with "
            "arm-none-eabi-gcc on PATH, or name the C library's archives with --with-library."
        )
    if table.build.core in CORES and not CORES[table.build.core].is_arm:
        yield "The linker shortens calls on this core, which the table does not allow for."


def _unlike_shipped(config: Config) -> str:
    """Return what rules every shipped table out, in words. Empty if nothing does."""
    target = config.target
    if target.compiler != "gcc":
        return target.compiler
    if target.kernel_set.has_variants and config.core and target.simd != config.core.simd:
        return f"{target.kernel_set.title}'s {target.simd} code"
    return ""
