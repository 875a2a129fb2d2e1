"""The TFLM that the rules describe, and the older ones that they bound."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from budget.model import Node
from budget.target import Quirk, Target
from budget.tflm.abi import Abi
from budget.tflm.kernel import Kernel
from budget.tflm.ops import BUILTIN, CUSTOM


class Release(NamedTuple):
    """A state of TFLM's source: the sizes of its structures, and its reference kernels."""

    abi: Callable[[Target], Abi]
    builtin: Mapping[str, Kernel]
    custom: Mapping[str, Kernel]

    def kernel(self, node: Node) -> Kernel | None:
        return (self.custom if node.is_custom else self.builtin).get(node.op)


def _newest_abi(target: Target) -> Abi:
    enum = 1 if target.short_enums else 4
    if target.static_memory:
        return Abi(enum, tensor=32 if target.short_enums else 40, node=28)
    return Abi(enum, tensor=64, node=40)


def _older_abi(target: Target) -> Abi:
    """No other structure was ever larger than it is now."""
    abi = _newest_abi(target)
    return (
        abi._replace(allocator=abi.allocator + 2 * abi.pointer)
        if Quirk.ERROR_REPORTER in target.quirks
        else abi
    )


NEWEST = Release(_newest_abi, BUILTIN, CUSTOM)
OLDER = Release(_older_abi, BUILTIN, CUSTOM)  # with the forms and the quirks of older.py
