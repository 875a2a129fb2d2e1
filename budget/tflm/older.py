"""What a TFLM from before December 2024 allocates and accepts, where that differs from today's."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from budget.model.graph import Graph, Node
from budget.target import Quirk, Target
from budget.tflm.kernel import Allocations, Caution, Kernel, NoRule, Refusal, require
from budget.tflm.ops import BUILTIN, dense

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
OVERRUN = 4  # the bytes that Quirk.SHORT_CONV_DATA is short of
_UPDATE = "or use a TFLM from December 2024 on."
# These have taken every type since 2021.
_ANY_TYPE = ("RESHAPE", "QUANTIZE", "DEQUANTIZE", "SOFTMAX", "CONCATENATION")


def memory_of(op: str) -> Allocations:
    """Return what today's reference kernel for a builtin op allocates."""
    memory = BUILTIN[op].memory
    assert memory
    return memory


def _concatenation_views(node: Node) -> str:
    inputs = " ".join(f"i{position}" for position in range(len(node.inputs)))
    return f"all i0 o0 {inputs if node.output.type == 'int8' else ''}"


def _concatenation_scales(node: Node, target: Target) -> list[int]:
    return [4 * len(node.inputs)] * 2 if node.output.type in ("int8", "uint8") else []


def _without_indices(op: str) -> tuple[Allocations, ...]:
    memory = memory_of(op)
    return memory, memory._replace(scratch=lambda node, target: memory.scratch(node, target)[:-2])


# Each form that an op's memory has had. A back end adds those of its own kernels.
FORMS: Mapping[str, Sequence[Allocations]] = {
    "CONCATENATION": (
        memory_of("CONCATENATION")._replace(
            views=_concatenation_views, persistent=_concatenation_scales, eval_views="o0"
        ),
    ),
    "IF": (memory_of("IF")._replace(eval_views="i0"),),
    "SELECT_V2": (memory_of("SELECT_V2")._replace(eval_views="all"),),
    "MEAN": _without_indices("MEAN"),
    "SUM": _without_indices("SUM"),
}


def _check_one_scale(node: Node) -> None:
    if dense.is_per_channel(node):
        raise Refusal(
            f"{node.input(1)} has a scale per channel, which this TFLM rejects or silently gets wrong",
            f"{dense.FIX_PER_CHANNEL} and convert again, or update TFLM.",
            "per-channel",
        )


def _old_lstm(node: Node, target: Target) -> Sequence[int]:
    raise NoRule("this TFLM has an earlier LSTM, which takes more", f"Measure the arena, {_UPDATE}")


def with_quirks(op: str, kernel: Kernel, target: Target) -> Kernel:
    """Return the kernel as a tree with the target's quirks has it."""
    if op == "FULLY_CONNECTED" and Quirk.NO_PER_CHANNEL in target.quirks:
        return kernel._replace(checks=(*kernel.checks, _check_one_scale))
    if op == LSTM and Quirk.OLD_LSTM in target.quirks:
        return kernel._replace(memory=Allocations(persistent=_old_lstm))
    return kernel


def check_file(graph: Graph, target: Target) -> None:
    """Refuse what the tree's allocator misreads."""
    require(
        not (Quirk.ONE_PLAN in target.quirks and graph.offline_offsets and len(graph.subgraphs) > 1),
        "its offline plan covers several subgraphs, and this TFLM gives each the offsets of the first",
        f"Shrink the original with this TFLM named, {_UPDATE}",
    )
    if Quirk.EVERY_ZERO_POINT in target.quirks:
        require(
            not has_single_zero_points(graph),
            "it stores one zero point for many scales, and this TFLM reads one for each",
            f"Shrink the original with this TFLM named, {_UPDATE}",
        )


def has_single_zero_points(graph: Graph) -> bool:
    """Whether some tensor stores zero points, but fewer than it has scales, as shrinking leaves it."""
    tensors = itertools.chain.from_iterable(subgraph.tensors for subgraph in graph.subgraphs)
    return any(0 < len(tensor.zero_points) < len(tensor.scales) for tensor in tensors)


def doubts(graph: Graph, target: Target) -> Iterator[Caution]:
    """Yield a warning for what the bound does not cover, and for what an older tree may be unable to run."""
    late: dict[str, Node] = {}
    for node in (node for node in graph.nodes if not node.is_custom and node.op not in _ANY_TYPE):
        types = [tensor.type for tensor in node.outputs]
        if "int16" in types or any(tensor.type == "int4" for tensor in node.operands):
            late.setdefault("has int16 or int4 operands", node)
        if node.op == "CONV_2D" and node.input(1).shape[3:] != node.input(0).shape[3:]:
            late.setdefault("is a grouped convolution", node)
        if node.op == "CONV_2D" and types != ["float32"] and not node.optional(2):
            late.setdefault("is quantised and has no bias", node)
        if node.op in ("ADD", "SUB", "DIV") and types == ["int32"]:
            late.setdefault("is int32", node)
    for feature, node in late.items():
        yield Caution(f"{node.place} {feature}, which a TFLM of this age may not run")
    first = graph.subgraphs[0]
    if any(
        t.is_variable and offset >= 0
        for t, offset in zip(first.tensors, graph.offline_offsets or (), strict=False)
    ):
        yield Caution(
            "its offline plan places variable tensors, which a TFLM of this age may keep in the tail"
        )
    if Quirk.OLD_PLANNER in target.quirks and len(graph.subgraphs) > 1:
        yield Caution("it has several subgraphs, which a TFLM of this age plans in another way")
