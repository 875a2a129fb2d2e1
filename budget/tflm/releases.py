"""The TFLM that the rules describe, and how to tell a tree from it. TFLM has no version to ask for."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from budget.model import Node
from budget.target import Target
from budget.tflm.abi import Abi
from budget.tflm.kernel import Kernel
from budget.tflm.ops import BUILTIN, CUSTOM

_REGISTRATION_TYPE = "TFLMRegistration"  # upstream's since May 2023


class Release(NamedTuple):
    """A state of TFLM's source: the sizes of its structures, and its reference kernels."""

    abi: Callable[[Target], Abi]
    builtin: Mapping[str, Kernel]
    custom: Mapping[str, Kernel]

    def kernel(self, node: Node) -> Kernel | None:
        return (self.custom if node.is_custom else self.builtin).get(node.op)

    def missing_from(self, resolver: str) -> tuple[str, ...]:
        """What this release has, and a tree lacks, by the text of the tree's resolver header."""
        words = set(re.findall(r"\w+", resolver.casefold()))
        methods = sorted({kernel.method for kernel in (*self.builtin.values(), *self.custom.values())})
        return tuple(name for name in (_REGISTRATION_TYPE, *methods) if name.casefold() not in words)


def _newest_abi(target: Target) -> Abi:
    enum = 1 if target.short_enums else 4
    if target.static_memory:
        return Abi(enum, tensor=32 if target.short_enums else 40, node=28)
    return Abi(enum, tensor=64, node=40)


NEWEST = Release(_newest_abi, BUILTIN, CUSTOM)
