"""When each buffer is live, by TFLM's clock."""

from msgspec import Struct, field

from budget.arena.result import Step
from budget.errors import BudgetError
from budget.model.graph import Graph, Tensor
from budget.tflm.calls import callees

NEVER = -1  # the first and last step of a buffer that nothing writes or reads
MAX_DEPTH = 64
MAX_OPERANDS = 2_000_000  # visited in all; a subgraph is visited once for each way of reaching it


class Lifetimes(Struct):
    """The first and last step of each tensor and each node, keyed by subgraph and index."""

    tensors: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    nodes: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)


def lifetimes(graph: Graph) -> Lifetimes:
    """Return when each tensor and node is live, by walking the graph as TFLM's planner does.

    Raises BudgetError if subgraphs call each other in a cycle, or too deeply.
    """
    found = Lifetimes()
    clock = work = 0

    def mark(spans: dict[tuple[int, int], tuple[int, int]], key: tuple[int, int], born: int) -> None:
        first, _ = spans.get(key, (NEVER, NEVER))
        spans[key] = (born if first == NEVER else first, clock)

    def touch(subgraph: int, tensors: tuple[Tensor, ...], born: int) -> None:
        nonlocal work
        work += 1 + len(tensors)
        for tensor in tensors:
            mark(found.tensors, (subgraph, tensor.index), born)

    def visit(index: int, callers: tuple[int, ...]) -> None:
        nonlocal clock
        if index in callers or len(callers) > MAX_DEPTH or work > MAX_OPERANDS:
            raise BudgetError(
                "subgraphs call each other in a cycle, or too deeply to plan",
                file=graph.source,
                place=f"subgraph {index}",
                fix="Flatten the model's control flow.",
            )
        subgraph = graph.subgraphs[index]
        touch(index, subgraph.inputs, clock)
        for node in subgraph.nodes:
            clock += 1
            start = clock
            found.steps.append(Step(start, index, node.index, node.op))
            for callee in callees(node):
                clock += 1
                visit(callee, (*callers, index))
            touch(index, node.operands, NEVER)
            touch(index, node.outputs, start)
            mark(found.nodes, (index, node.index), start)
        touch(index, subgraph.outputs, clock)

    visit(0, ())
    return found
