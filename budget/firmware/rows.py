"""A model and its arena as a row of the report."""

import math

from msgspec.structs import replace

from budget.arena.compute import with_margin
from budget.arena.explain import layout_of
from budget.arena.result import Arena
from budget.config.settings import Model
from budget.model.graph import Graph, Tensor
from budget.records.models import ArenaRow, ModelRow, PartRow, TensorRow
from budget.tflm.abi import ELEMENT_SIZES
from budget.units import share_of


def model_row(model: Model, graph: Graph, arena: Arena | None = None, group: str | None = None) -> ModelRow:
    inputs, outputs = (
        tuple(map(_tensor_row, each)) for each in (graph.subgraphs[0].inputs, graph.subgraphs[0].outputs)
    )
    row = ModelRow(model.name, len(graph.data), graph.ops, inputs=inputs, outputs=outputs)
    row = replace(row, reserved_ops=model.reserve_ops, linked=model.linked)
    if arena is None:
        return row
    sizes = _sizes(model, arena)
    parts = map(PartRow, arena.parts, sizes)
    figures = ArenaRow(
        head=arena.head,
        tail=arena.tail,
        used=arena.used,
        minimum=arena.minimum,
        size=sum(sizes),
        source="measured"
        if arena.is_measured
        else "declared"
        if arena.declared or arena.unknown
        else "computed",
        fixed=None not in fixed_sizes(model),
        phase=arena.phase,
        reason=arena.reason,
        resource_variables=arena.resource_variables,
        declared=arena.declared,
        unchecked=tuple(f"{op}: {doubt}" for op, doubt in arena.unchecked),
        group=group,
        at_most=arena.at_most,
        fast_scratch=arena.fast_scratch or None,
        persistent=next(parts, None),
        non_persistent=next(parts, None),
        one_at_a_time=bool(group and model.arena_group and model.arena_group.one_at_a_time),
    )
    return replace(row, arena=figures, layout=layout_of(arena) if arena.steps else None)


def fixed_sizes(model: Model) -> list[int | None]:
    """What the settings fix, for each array of the model's arena."""
    return [part.size for part in model.parts] or [model.size]


def _sizes(model: Model, arena: Arena) -> list[int]:
    # A measurement on a library is of one array, whatever the settings say.
    pairs = (
        zip(arena.parts, fixed_sizes(model), strict=True) if arena.parts else [(arena.minimum, model.size)]
    )
    return [
        with_margin(least, share_of(model.margin, least)) if size is None else size for least, size in pairs
    ]


def _tensor_row(tensor: Tensor) -> TensorRow:
    row = TensorRow(tensor.name, tensor.type, tensor.shape, tensor.count * ELEMENT_SIZES.get(tensor.type, 0))
    if not (tensor.is_quantized and math.isfinite(tensor.scale)):
        return row
    # Nine digits tell any two floats apart.
    return replace(row, scale=float(f"{tensor.scale:.9g}"), zero_point=tensor.zero_point)
