"""Compile one probe against the user's library, and measure each model on it."""

from collections.abc import Collection, Sequence

from budget.arena.compute import spare_of
from budget.config import Config
from budget.config.settings import Model
from budget.emulate.compare_outputs import with_plan_compared
from budget.emulate.inputs import model_inputs
from budget.emulate.library.build import Recipe, build_probe
from budget.emulate.library.session import measure_model
from budget.emulate.runner import Job
from budget.model.graph import Graph
from budget.records.measurement import Measurement
from budget.tflm.prepare import prepare
from budget.tflm.resolver import Registration, choose_registrations
from budget.tflm.runtime import Runtime


def measure_models(
    models: Sequence[tuple[Model, Graph]],
    recipe: Recipe,
    config: Config,
    *,
    invoke: bool,
    overlapped: Collection[str] = (),
) -> list[Measurement]:
    """Return a measurement of each model, in order. Without `invoke`, only the arena is measured.

    A model that is named in `overlapped` is also run without its offline plan, and the outputs are compared.
    """
    runtime, static_memory = Runtime(config.target, config.ops), config.target.static_memory
    core, tree = recipe.core, recipe.tree
    resolvers: dict[tuple[Registration, ...], int] = {}
    plans = []
    for model, graph in models:
        prepared = prepare(graph, runtime)
        inputs = model_inputs(prepared.graph, model.inputs)
        chosen = (
            choose_registrations([prepared], special) for special in (config.allows_typed_kernels, False)
        )
        generated, general = (
            resolvers.setdefault(tree.adapt(each, static_memory=static_memory), len(resolvers))
            for each in chosen
        )
        job = Job(prepared.graph, prepared.resource_variables, inputs, config.measure.max_instructions)
        plans.append((job, generated, general))
    program = build_probe(recipe, list(resolvers))
    results = []
    for (model, _), (job, generated, general) in zip(models, plans, strict=True):
        spare = spare_of([job.graph], runtime)
        found = measure_model(
            program, core, job, generated=generated, general=general, invoke=invoke, spare=spare
        )
        if model.name in overlapped:
            found = with_plan_compared(found, program, core, job, generated)
        results.append(found)
    return results
