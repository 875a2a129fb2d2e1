"""The releases of TFLM that the rules tell apart, and the sizes of each one's structures."""

from collections.abc import Mapping
from typing import NamedTuple

from budget.model.graph import Graph, Node
from budget.structures import DENSE_OPTIONS_BEFORE_OCTOBER_2026
from budget.target import OCTOBER_2026, DeclaredOp, Quirk, Target
from budget.tflm.abi import Abi
from budget.tflm.kernel import Kernel
from budget.tflm.ops import BUILTIN, CUSTOM


class Release(NamedTuple):
    """The reference kernels of one state of TFLM's source."""

    builtin: Mapping[str, Kernel]
    custom: Mapping[str, Kernel]

    def kernel(self, node: Node) -> Kernel | None:
        """Return the kernel for a node's op, if there is one."""
        return (self.custom if node.is_custom else self.builtin).get(node.op)


NEWEST = Release(BUILTIN, CUSTOM)
_EARLIER_DENSE = BUILTIN["FULLY_CONNECTED"]._replace(options=DENSE_OPTIONS_BEFORE_OCTOBER_2026)
# Before December 2024, the forms and the quirks of older.py apply as well.
_EARLIER = Release({**BUILTIN, "FULLY_CONNECTED": _EARLIER_DENSE}, CUSTOM)


def release_of(target: Target) -> Release:
    """Return the target's release. Where that is not known it is the newest, which never needs less."""
    return NEWEST if target.release in ("", OCTOBER_2026) else _EARLIER


def abi_of(target: Target) -> Abi:
    """Return the sizes of the interpreter's structures. Only the allocator was ever larger than it is now."""
    enum = 1 if target.short_enums else 4
    if target.has_small_structures:
        abi = Abi(enum, tensor=32 if target.short_enums else 40, node=28)
    else:
        abi = Abi(enum, tensor=64, node=40)
    if Quirk.ERROR_REPORTER in target.quirks:
        return abi._replace(allocator=abi.allocator + 2 * abi.pointer)
    return abi


def own_ops(graph: Graph) -> dict[str, DeclaredOp]:
    """Return a declaration for each custom op that TFLM lacks, for a firmware that has its own kernel."""
    return {
        node.op: DeclaredOp("Register") for node in graph.nodes if node.is_custom and not NEWEST.kernel(node)
    }
