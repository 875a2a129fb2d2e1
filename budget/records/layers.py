"""The layers of a model, which are its nodes."""

import re

from msgspec import Struct

_LONGEST_NAME = 40
_FOLDED = re.compile(r"batch_?norm", re.IGNORECASE)
_VARIABLE = re.compile(r"/ReadVariableOp.*")


def node_name(subgraph: int, node: int, op: str = "") -> str:
    """Return a node's number and op, with its subgraph unless that is the first: "3 ADD" or "1:3 ADD"."""
    return (f"{subgraph}:{node} {op}" if subgraph else f"{node} {op}").rstrip()


def useful_end(name: str) -> str:
    """Return the end of a tensor's name, which is what tells it from the others: "conv2d_2/Conv2D".

    A converter joins the names of the ops that it fuses with semicolons. The main one is the last, but for a
    batch normalisation that was folded into it.
    """
    fused = name.rstrip(";").split(";")
    main = next((each for each in reversed(fused) if not _FOLDED.search(each)), fused[-1])
    scopes = _VARIABLE.sub("", main).split("/")[-_LONGEST_NAME:]
    if scopes[2:]:
        del scopes[0]  # the model's own
    while scopes[1:] and len("/".join(scopes)) > _LONGEST_NAME:
        del scopes[0]
    end = "/".join(scopes)
    return end if len(end) <= _LONGEST_NAME else f"...{end[3 - _LONGEST_NAME :]}"


class LayerRow(Struct, frozen=True):
    """One node of a model, and what it costs."""

    subgraph: int
    node: int
    op: str
    flash: int  # its constants. One that several layers read counts for the first of them
    name: str = ""  # the useful end of its output's name
    inputs: tuple[str, ...] = ()  # the first few that are no constants, each as "1x49x10x1"
    outputs: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()  # likewise: its weights, its bias and so on
    type: str = ""  # of its first output
    live: int | None = None  # the bytes of the head that are occupied while it runs, if the plan is known
    peak: bool = False  # no moment has more live bytes
    instructions: int | None = None  # over all its calls in one inference, after a run

    @property
    def title(self) -> str:
        """Its number and its op, which is how every report calls it: "3 CONV_2D"."""
        return node_name(self.subgraph, self.node, self.op)

    @property
    def shapes(self) -> str:
        """The shapes of its inputs and its outputs: "1x49x10x1 -> 1x25x5x64"."""
        return f"{', '.join(self.inputs)} -> {', '.join(self.outputs)}".strip()
