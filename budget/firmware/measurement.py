"""A model's measurement, from a run or from a stored report, and the arena that follows from it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from budget.arena.compute import arena_for
from budget.arena.result import Allocation, Arena
from budget.config import Config
from budget.config.board import CORES, Core
from budget.config.settings import Model
from budget.emulate.cores import emulated_cpu
from budget.emulate.inputs import model_inputs
from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes
from budget.firmware import Firmware, LoadedModel
from budget.model.graph import Graph
from budget.records.limits import Finding, Unverified
from budget.records.measurement import Measurement
from budget.report import read_report
from budget.shrink.overlaps import has_overlaps
from budget.target import round_up
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from budget.tflm.tree import LIBRARY, TflmTree
from budget.units import format_bytes

REASONS = {"steady": "the head and the tail", "temporary": "memory that TFLM needs only for a while"}

_USUAL_CORE = CORES["cortex-m4f"]  # which Target's defaults describe


def obtain(model: Model, graph: Graph, config: Config) -> Measurement:
    """The stored measurement, if the settings name one, or else a new one."""
    path = config.measure.results
    if path is None:
        return run([(model, graph)], config)[0]
    fix = "Write it again with 'budget measure --format json'."
    found = _stored(path, model, graph, config)
    if found is None:
        raise BudgetError(
            f"it holds no measurement of {model.name} as it is now, with these settings", file=path, fix=fix
        )
    if found.inference is None:
        raise BudgetError(
            "it was made with --arena-only, which does not see what Invoke does", file=path, fix=fix
        )
    # Where the library is not at hand, as in a CI without TFLM, the measurement has to be taken on trust.
    library = config.measure.library
    if library and library.exists() and found.library != _library_digest(library, config):
        raise BudgetError(
            "it was made with another library, or other kernels of your own", file=path, fix=fix
        )
    return _in_context(found, graph, config)


def is_stored(model: Model, graph: Graph, config: Config) -> bool:
    with suppress(BudgetError):  # `obtain` reports that, where a measurement is needed
        return bool(config.measure.results and _stored(config.measure.results, model, graph, config))
    return False


def _stored(path: Path, model: Model, graph: Graph, config: Config) -> Measurement | None:
    wanted, rows = _fingerprint(model, graph, config), read_report(path).models or ()
    return next((r.measurement for r in rows if r.measurement and r.measurement.fingerprint == wanted), None)


def run(models: Sequence[tuple[Model, Graph]], config: Config, *, invoke: bool = True) -> list[Measurement]:
    """Measure the models on the user's library."""
    core, tree, library = _tools(config)
    from budget.emulate.run import measure_models

    digest = _library_digest(library, config)
    overlapped = [
        model.name for model, graph in models if has_overlaps(graph, Runtime(config.target, config.ops))
    ]
    results = measure_models(models, core, tree, library, config, invoke=invoke, overlapped=overlapped)
    return [
        _in_context(
            replace(found, fingerprint=_fingerprint(*model, config), library=digest), model[1], config
        )
        for model, found in zip(models, results, strict=True)
    ]


def require_emulator() -> None:
    if find_spec("unicorn") is None:
        raise BudgetError("measuring needs the Unicorn emulator", fix="Run: pip install 'unicorn>=2.1.4'")


def phase_of(found: Measurement) -> Literal["steady", "temporary"]:
    return "steady" if found.minimum == round_up(found.head + found.tail) else "temporary"


def timed(found: Measurement, config: Config) -> Measurement:
    clock = config.board.clock if config.board else None
    return replace(
        found, estimated_seconds=found.inference.instructions / clock if found.inference and clock else None
    )


def with_measurements(firmware: Firmware) -> Firmware:
    """The firmware with a measurement of each model that has none. Its arenas stay the computed ones."""
    config, said = firmware.config, list[Finding]()

    def measured(model: LoadedModel) -> LoadedModel:
        found = model.measurement or obtain(model.settings, model.graph, config)
        said.extend(() if model.measurement else notes(model.settings, found, config))
        return model._replace(measurement=found)

    arenas = tuple(each._replace(members=tuple(map(measured, each.members))) for each in firmware.arenas)
    return firmware._replace(arenas=arenas).noting(said)


def arena(found: Measurement, graph: Graph, config: Config) -> Arena:
    """The arena of a measurement. The computed one says why it is what it is, so it is kept if it agrees."""
    computed = _computed(graph, config)
    figures = found.head, found.tail, found.minimum
    if computed and (computed.head, computed.tail, computed.minimum) == figures:
        return replace(computed, is_measured=True, declared=(), unchecked=())
    return Arena(
        head=found.head,
        tail=found.tail,
        minimum=found.minimum,
        phase=phase_of(found),
        reason=REASONS[phase_of(found)],
        resource_variables=found.resource_variables,
        buffers=(),
        steps=(),
        allocations=(
            Allocation("op data", "kernels", found.kernel_bytes, found.kernel_bytes),
            Allocation("records", "interpreter", found.tail - found.kernel_bytes, found.tail),
        ),
        warnings=computed.warnings if computed else (),
        is_measured=True,
    )


def require_sound(found: Measurement, graph: Graph) -> None:
    """Refuse a model whose kernels write over each other's memory: no size is safe for it."""
    for overrun in found.inference.overruns if found.inference else ():
        if overrun.harmful:
            raise BudgetError(
                f"the measured arena cannot be used: {str(overrun).rstrip('.')}",
                file=graph.source,
                fix="Mend the kernel. 'budget measure' lists every overrun.",
            )


def notes(model: Model, found: Measurement, config: Config) -> Iterator[Finding]:
    library = config.measure.library
    if config.measure.results and library and not library.exists():
        fault = f"There is no library at {library}, so the stored measurement may be another library's."
        yield Unverified("tflm-missing", fault, "Correct 'tflm: {library: FILE}'.")
    if found.computed is not None and found.computed != found.minimum:
        difference = found.minimum - found.computed
        text = (
            f"{model.name}: the measured minimum, {format_bytes(found.minimum)}, is "
            f"{format_bytes(abs(difference))} {'above' if difference > 0 else 'below'} the computed one, "
            f"{format_bytes(found.computed)}."
        )
        if found.cmsis_nn and config.target.kernel_set.is_reference:
            text += " The library holds CMSIS-NN's kernels: set 'kernels: cmsis-nn'."
        elif not (model.measured or config.run):
            text += " The generated header has the computed one until you set 'arena: {source: measured}'."
        yield text
    if found.overwrites_below:
        yield (
            f"{model.name}: just below the minimum TFLM reports no error, "
            "but its tail grows over memory in use."
        )
    for overrun in found.inference.overruns if found.inference else ():
        if not overrun.harmful:
            yield f"{model.name}: {overrun} Under another plan that would destroy a tensor."


def _tools(config: Config) -> tuple[Core, TflmTree, Path]:
    core = config.core or _USUAL_CORE
    emulated_cpu(core)
    if config.tflm is None:
        raise BudgetError(
            "measuring needs your TFLM tree and its library",
            file=config.path,
            fix="Give --tflm and --tflm-lib, or 'tflm: {path: DIR, library: FILE}', or a --measurement.",
        )
    tree = TflmTree.open(config.tflm)
    library = config.measure.library or tree.find_library()
    if library is None:
        raise BudgetError(f"it holds no {LIBRARY}", file=config.tflm, fix="Build TFLM, or give --tflm-lib.")
    require_emulator()
    return core, tree, library


def _computed(graph: Graph, config: Config) -> Arena | None:
    try:
        return arena_for(prepare(graph, Runtime(config.target, config.ops)))
    except UnknownNeeds:
        return None


def _in_context(found: Measurement, graph: Graph, config: Config) -> Measurement:
    """With what follows from settings that the run itself does not depend on."""
    computed = _computed(graph, config)
    return replace(timed(found, config), computed=computed.minimum if computed else None)


def _fingerprint(model: Model, graph: Graph, config: Config) -> str:
    """What a stored measurement is matched by. A new setting joins it only if it is not at its default."""
    target = config.target
    settings = (
        (config.core or _USUAL_CORE).name,
        *(
            target.kernels,
            target.short_enums,
            target.static_memory,
            config.logging,
            config.allows_typed_kernels,
        ),
        *(
            (target.simd, "speed" if target.cmsis_nn_for == "unknown" else target.cmsis_nn_for)
            if target.kernel_set.has_variants
            else ()
        ),
        *filter(None, [target.esp_nn]),
        *config.measure.flags,
        *(config.ops[op].registration for op in graph.ops if op in config.ops),
    )
    inputs = model_inputs(graph, model.inputs) if model.inputs else ()
    return digest_of([graph.data, "\n".join(map(str, settings)).encode(), *inputs])


def _library_digest(library: Path, config: Config) -> str:
    own = (read_bytes(source, "kernel file", LIBRARY_LIMIT) for source in config.measure.sources)
    # Git on Windows checks sources out with CRLF.
    return digest_of(
        [read_bytes(library, "library", LIBRARY_LIMIT), *(text.replace(b"\r\n", b"\n") for text in own)]
    )


def digest_of(parts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]
