"""What every source of runs shares: the digests that identify a run, and what the settings add to it."""

from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from budget.arena.compute import arena_for
from budget.arena.result import Arena
from budget.config import Config
from budget.config.settings import Model
from budget.cores import CORES
from budget.emulate.inputs import model_inputs
from budget.emulate.library.kept import digest_of
from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes
from budget.model.graph import Graph
from budget.records.measurement import Measurement
from budget.shell import install_unicorn
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime

USUAL_CORE = CORES["cortex-m4f"]  # which Target's defaults describe


def require_emulator(purpose: str = "measuring") -> None:
    """Raise BudgetError unless Unicorn is installed."""
    if find_spec("unicorn") is None:
        raise BudgetError(f"{purpose} needs the Unicorn emulator", fix=f"Run: {install_unicorn()}")


def timed(found: Measurement, config: Config) -> Measurement:
    """Return the measurement with its estimated time, at one cycle of the board's clock for each instruction.

    The time is None without a clock or an inference.
    """
    clock = config.board.clock if config.board else None
    return replace(
        found, estimated_seconds=found.inference.instructions / clock if found.inference and clock else None
    )


def computed_arena(graph: Graph, config: Config) -> Arena | None:
    """Return the arena that the calculation gives, or None if some op's needs are not known."""
    try:
        return arena_for(prepare(graph, Runtime(config.target, config.ops)))
    except UnknownNeeds:
        return None


def in_context(found: Measurement, graph: Graph, config: Config) -> Measurement:
    """Return the measurement with the estimated time and the computed minimum.

    Both follow from settings that the run itself does not depend on.
    """
    computed = computed_arena(graph, config)
    return replace(timed(found, config), computed=computed.minimum if computed else None)


def fingerprint(model: Model, graph: Graph, config: Config) -> str:
    """Return the digest of a model, its inputs and its settings, by which a stored measurement is matched.

    A new setting joins it only if it is not at its default.
    """
    target = config.target
    settings: list[object] = [
        (config.core or USUAL_CORE).name,
        target.kernels,
        target.short_enums,
        target.static_memory,
        config.logging,
        config.allows_typed_kernels,
    ]
    if target.kernel_set.has_variants:
        settings += (target.simd, "speed" if target.cmsis_nn_for == "unknown" else target.cmsis_nn_for)
    if target.esp_nn:
        settings.append(target.esp_nn)
    if not config.measure.is_from_build:  # those hold the paths of one machine
        settings += config.measure.flags
    settings += (config.ops[op].registration for op in graph.ops if op in config.ops)
    inputs = model_inputs(graph, model.inputs) if model.inputs else ()
    return digest_of([graph.data, "\n".join(map(str, settings)).encode(), *inputs])


def library_digest(library: Path, config: Config) -> str:
    """Return a digest of the library and of the user's own kernel files."""
    own = (read_bytes(source, "kernel file", LIBRARY_LIMIT) for source in config.measure.sources)
    # Git on Windows checks sources out with CRLF.
    return digest_of(
        [read_bytes(library, "library", LIBRARY_LIMIT), *(text.replace(b"\r\n", b"\n") for text in own)]
    )
