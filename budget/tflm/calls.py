"""Which subgraphs a control op runs, and whether they fit it."""

from collections.abc import Sequence

from budget.model.graph import Node, Subgraph, Tensor
from budget.tflm.abi import tensor_bytes
from budget.tflm.kernel import require

_CALLS = {
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
}


def callees(node: Node) -> tuple[int, ...]:
    """Return the indices of the subgraphs that a node runs, in the order in which the planner visits them."""
    return () if node.is_custom else tuple(node.option(name) for name in _CALLS.get(node.op, ()))


def check_call(node: Node, subgraphs: Sequence[Subgraph]) -> None:
    """Refuse a control op that calls a subgraph which is not there, or whose tensors do not match it."""
    if not (indices := callees(node)):
        return
    fix = "Convert the model again."
    require(node.has_wide_code, "its op code is in the old field only, which TFLM's planner overlooks", fix)
    for index in indices:
        require(0 < index < len(subgraphs), f"it calls subgraph {index}, which it cannot", fix)
    if node.op == "IF":
        for index in indices:
            _check_copy(node.operands[1:], subgraphs[index].inputs, index)
            _check_copy(subgraphs[index].outputs, node.outputs, index)
    elif node.op == "WHILE":
        condition, body = indices
        for index in indices:
            _check_copy(node.operands, subgraphs[index].inputs, index)
        _check_copy(subgraphs[body].outputs, node.outputs, body)
        _check_copy(node.outputs, subgraphs[body].inputs, body)
        require(subgraphs[condition].outputs, f"the condition, subgraph {condition}, has no output", fix)


def _check_copy(sources: Sequence[Tensor], targets: Sequence[Tensor], subgraph: int) -> None:
    require(len(sources) == len(targets), f"its operands do not match those of subgraph {subgraph} in number")
    for source, target in zip(sources, targets, strict=True):
        require(
            source.type == target.type and tensor_bytes(source) == tensor_bytes(target),
            f"shapes do not agree across subgraph {subgraph}: {source} is {source.type} "
            f"{list(source.shape)}, and is copied to {target}, {target.type} {list(target.shape)}",
        )
