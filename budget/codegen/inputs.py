"""The lines of an arena's header that say which inputs Invoke overwrites."""

from collections.abc import Sequence

from budget.arena.lifetimes import NEVER
from budget.model.graph import Graph
from budget.names import Names
from budget.records.models import Buffer

_WORDS = {
    True: "Invoke() overwrites input {}: its bytes are reused. Fill all of it before every call.",
    None: "Invoke() may overwrite input {}: the plan is not certain. Fill all of it before every call.",
    False: "Input {} keeps its bytes through Invoke().",
}


def overwritten_inputs(graph: Graph, buffers: Sequence[Buffer], *, is_certain: bool) -> list[bool | None]:
    """Return, for each input, whether the plan gives any of its bytes to another buffer.

    Where it does not, the answer is None unless the plan `is_certain` to be the device's.
    """
    tensors = {each.index: each for each in buffers if (each.kind, each.subgraph) == ("tensor", 0)}
    answers: list[bool | None] = []
    for tensor in graph.subgraphs[0].inputs:
        own = tensors.get(tensor.index)
        if own and any(_overwrites(other, own) for other in buffers):
            answers.append(True)
        else:
            # A kernel updates a variable where it lies.
            answers.append(False if is_certain and not tensor.is_variable else None)
    return answers


def input_notices(name: str, overwritten: Sequence[bool | None]) -> str:
    """Return a comment and a macro for each input of a model, and the same as constants for C++."""
    if not overwritten:
        return ""
    flags = [each is not False for each in overwritten]
    lines = []
    for index, (answer, flag) in enumerate(zip(overwritten, flags, strict=True)):
        lines.append(f"/* {name}: {_WORDS[answer].format(index)} */")
        lines.append(f"#define {Names(name).macro}_INPUT_{index}_OVERWRITTEN {int(flag)}")
    values = ", ".join(str(flag).lower() for flag in flags)
    lines += ["#ifdef __cplusplus", f"namespace {name} {{"]
    lines.append(f"constexpr bool kInputsOverwritten[] = {{{values}}};")
    if len(flags) == 1:
        lines.append(f"constexpr bool kInputOverwritten = {values};")
    return "\n".join([*lines, f"}}  // namespace {name}", "#endif"])


def _overwrites(other: Buffer, own: Buffer) -> bool:
    shares_bytes = other.offset < own.offset + own.size and own.offset < other.offset + other.size
    return other is not own and other.first != NEVER and shares_bytes
