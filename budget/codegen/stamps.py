"""The hashes by which the compiler tells that a start-up table belongs with the other generated headers.

They leave out weights and scales, which no plan depends on. So a model that is only trained again changes
no header, and only its array is compiled again.
"""

import hashlib

from budget.arena.result import Arena
from budget.model.graph import Graph
from budget.names import Names
from budget.target import Target


def model_stamp(graph: Graph) -> str:
    """Return a C literal that stands for a model's tensors, nodes and offline plan."""
    parts: list[object] = [graph.offline_offsets]
    for subgraph in graph.subgraphs:
        parts.append([(t.type, t.shape, t.is_constant, t.is_variable) for t in subgraph.tensors])
        parts += ([t.index for t in ends] for ends in (subgraph.inputs, subgraph.outputs))
        for node in subgraph.nodes:
            tensors = [t.index if t else None for t in (*node.inputs, None, *node.outputs)]
            parts.append((node.op, tensors, sorted(node.options.items())))
    return _literal(parts)


def plan_stamp(graph: Graph, arena: Arena, target: Target) -> str:
    """Return a C literal that stands for a model, its kernels and the places of its buffers."""
    buffers = [(buffer.size, buffer.first, buffer.last, buffer.offset) for buffer in arena.buffers]
    return _literal((model_stamp(graph), target.kernels, buffers))


def in_model_header(name: str, stamp: str) -> str:
    """Return the model header's stamp, and its check of a start-up header that was included before it."""
    return f"\n#define {Names(name).macro}_MODEL_STAMP_ {stamp}\n{_same_model(name)}\n"


def in_arena_header(name: str, stamp: str) -> str:
    """Return the line by which an arena's header says which plan of one model it was made for."""
    return f"#define {Names(name).macro}_PLAN_STAMP_ {stamp}"


def in_startup_header(name: str, owner: str, model: str, plan: str) -> str:
    """Return a start-up table's checks of the arena's header, and of the model's if that came before it."""
    names = Names(name)
    m, others = names.macro, f"another model or other kernels than {Names(owner).arena_header}"
    return f"""#if !defined({m}_PLAN_STAMP_) || {m}_PLAN_STAMP_ != {plan}
{_error(name, others)}
#endif
#define {m}_STARTUP_STAMP_ {model}
{_same_model(name)}"""


def _same_model(name: str) -> str:
    # The start-up header does not include the model's: a file of that name may be the user's own array.
    names = Names(name)
    ours, theirs = f"{names.macro}_STARTUP_STAMP_", f"{names.macro}_MODEL_STAMP_"
    return f"""#if defined({ours}) && defined({theirs}) && {ours} != {theirs}
{_error(name, f"another model than {names.model_header}")}
#endif"""


def _error(name: str, others: str) -> str:
    fix = "Run 'budget generate --startup' again."
    return f'#error "{name}: {Names(name).startup_header} was made for {others}. {fix}"'


def _literal(value: object) -> str:
    return f"0x{hashlib.sha256(ascii(value).encode()).hexdigest()[:15]}"
