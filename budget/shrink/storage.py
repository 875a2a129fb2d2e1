"""Which tensors may be moved in the arena, and which may share their bytes."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from budget.arena.planner import UNPLACED
from budget.model.graph import Graph, Subgraph
from budget.records.models import Buffer
from budget.shrink.edit import Key, tensor_keys
from budget.target import Quirk
from budget.tflm.runtime import Runtime


def why_fixed(graph: Graph, runtime: Runtime) -> str | None:
    """Return why the outputs may depend on where tensors lie, so that none may be moved or removed.

    Returns None if they do not.
    """
    return next(_reasons(graph, runtime), None)


def _reasons(graph: Graph, runtime: Runtime) -> Iterator[str]:
    has_plan = graph.offline_offsets is not None
    if Quirk.ONE_PLAN in runtime.target.quirks and len(graph.subgraphs) > 1:
        yield "your TFLM cannot read a plan for several subgraphs"
    for node in graph.nodes:
        access = runtime.access(node)
        if access.keeps_output:
            yield f"{node.place} keeps state in its output between invocations"
        # Vela, for one, writes the plan's addresses into the op's command stream.
        if access.is_opaque and has_plan:
            yield f"the kernel of {node.place} may rely on the model's own offline plan"
    offsets = dict(zip(tensor_keys(graph), graph.offline_offsets or (), strict=False))
    for number, subgraph in enumerate(graph.subgraphs):
        for tensor in subgraph.tensors:
            if tensor.is_variable and has_plan and (number or offsets[number, tensor.index] != UNPLACED):
                yield f"the model's own offline plan decides where the variable {tensor} lies"
        yield from _leftovers(subgraph)


def _leftovers(subgraph: Subgraph) -> Iterator[str]:
    """Yield a reason for each tensor that is not simply written once and then read."""
    filled = {t.index for t in subgraph.tensors if t.is_constant or t.is_variable or not t.count}
    written = {tensor.index for tensor in subgraph.inputs}
    for reads, writes in (*((n.operands, n.outputs) for n in subgraph.nodes), (subgraph.outputs, ())):
        for tensor in reads:
            if tensor.index not in written and tensor.index not in filled:
                yield f"{tensor} is read before anything writes it"
        for tensor in writes:
            if tensor.index in written and not tensor.is_variable:
                yield f"{tensor} is written more than once"
            written.add(tensor.index)


def find_aliases(graph: Graph, runtime: Runtime) -> dict[Key, Key]:
    """Return, for each output that can lie on its input, the first tensor of that chain."""
    # A kernel that is not known might write to its input.
    private = {
        (node.subgraph, tensor.index)
        for node in graph.nodes
        if runtime.access(node).is_opaque
        for tensor in node.operands
    }
    # A variable's handle is not in the head: it points into the op that made it.
    private |= {(n.subgraph, t.index) for n in graph.nodes if n.op == "VAR_HANDLE" for t in n.outputs}
    aliases: dict[Key, Key] = {}
    for node in graph.nodes:
        if not runtime.access(node).in_place:
            continue
        pair = node.input(0), node.output
        source, copy = ((node.subgraph, tensor.index) for tensor in pair)
        if not (any(t.is_constant or t.is_variable for t in pair) or source in private or copy in private):
            aliases[copy] = aliases.get(source, source)
    return aliases


def merge_aliases(buffers: Iterable[Buffer], aliases: Mapping[Key, Key]) -> list[Buffer]:
    """Return the buffers, with each chain of aliases as one that lives as long as any of them."""
    tensors: dict[Key, Buffer] = {}
    scratch = []
    for buffer in buffers:
        if buffer.kind == "scratch":
            scratch.append(buffer)
            continue
        key = (buffer.subgraph, buffer.index)
        key = aliases.get(key, key)
        if other := tensors.get(key):
            first, last = min(buffer.first, other.first), max(buffer.last, other.last)
            buffer = replace(buffer, index=key[1], size=max(buffer.size, other.size), first=first, last=last)
        tensors[key] = buffer
    return [*tensors.values(), *scratch]
