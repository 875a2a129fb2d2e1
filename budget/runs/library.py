"""Run models on the user's own TFLM library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.emulate.cores import emulated_cpu
from budget.errors import BudgetError
from budget.model.graph import Graph
from budget.runs.context import USUAL_CORE, fingerprint, in_context, library_digest, require_emulator
from budget.runs.record import Run
from budget.runs.stored import stored_run
from budget.shrink.plan_safety import has_overlaps
from budget.tflm.runtime import Runtime
from budget.tflm.tree import LIBRARY, TflmTree

if TYPE_CHECKING:
    from budget.emulate.library.build import Recipe


def stored_or_new_run(model: Model, graph: Graph, config: Config) -> Run:
    """Return the model's stored run if the settings name a report, and otherwise make one."""
    if config.measure.results:
        return stored_run(config.measure.results, model, graph, config)
    return library_runs([(model, graph)], config)[0]


def library_runs(models: Sequence[tuple[Model, Graph]], config: Config, *, invoke: bool = True) -> list[Run]:
    """Measure each model on the library."""
    recipe = library_recipe(config, "measuring")
    from budget.emulate.library.run import measure_models

    digest, runtime = library_digest(recipe.library, config), Runtime(config.target, config.ops)
    overlapped = [model.name for model, graph in models if has_overlaps(graph, runtime)]
    results = measure_models(models, recipe, config, invoke=invoke, overlapped=overlapped)
    runs = []
    for (model, graph), found in zip(models, results, strict=True):
        signed = replace(found, fingerprint=fingerprint(model, graph, config), library=digest)
        runs.append(Run("library", model.name, measurement=in_context(signed, graph, config)))
    return runs


def require_sound(run: Run, graph: Graph) -> None:
    """Refuse a model whose kernels write over each other's memory: no size is safe for it."""
    if not run.inference:
        return
    for overrun in run.inference.overruns:
        if overrun.harmful:
            raise BudgetError(
                f"the measured arena cannot be used: {str(overrun).rstrip('.')}",
                file=graph.source,
                fix="Mend the kernel. 'budget measure' lists every overrun.",
            )


def library_recipe(config: Config, purpose: str) -> Recipe:
    """Return how to build against the user's library. `purpose` names the work in an error, as "baking"."""
    core = config.core or USUAL_CORE
    emulated_cpu(core)
    if config.tflm is None:
        stored = ", or a --measurement" if purpose == "measuring" else ""
        raise BudgetError(
            f"{purpose} needs your TFLM tree and its library",
            file=config.path,
            fix=f"Give --tflm and --tflm-lib, or 'tflm: {{path: DIR, library: FILE}}'{stored}.",
        )
    tree = TflmTree.open(config.tflm)
    library = config.measure.library or tree.find_library()
    if library is None:
        raise BudgetError(f"it holds no {LIBRARY}", file=config.tflm, fix="Build TFLM, or give --tflm-lib.")
    require_emulator(purpose)
    from budget.emulate.library.build import Recipe

    return Recipe(tree, library, core, config.target, config.logging, config.measure)
