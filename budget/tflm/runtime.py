"""Which TFLM this is."""

from collections.abc import Mapping

from budget.model import Node
from budget.target import DeclaredOp, Target
from budget.tflm.backends import backend_of
from budget.tflm.kernel import OPAQUE, Access, Kernel
from budget.tflm.releases import NEWEST


class Runtime:
    """A release of TFLM with a back end laid over it, and the ops that the user declares."""

    def __init__(self, target: Target, declared: Mapping[str, DeclaredOp] | None = None) -> None:
        self.target, self.declared = target, declared or {}
        self.release, self.backend = NEWEST, backend_of(target.kernels)
        self.abi = self.release.abi(target)
        self._kernels: dict[tuple[str, bool], Kernel | None] = {}

    def kernel(self, node: Node) -> Kernel | None:
        """The kernel that TFLM has for a node, as this back end has it."""
        key = node.op, node.is_custom
        if key not in self._kernels:
            override = self.backend.overrides.get(node.op, self.backend.otherwise)
            self._kernels[key] = (kernel := self.release.kernel(node)) and override.applied_to(kernel)
        return self._kernels[key]

    def access(self, node: Node) -> Access:
        """How the node's kernel treats its operands. Of a kernel that is not modelled, nothing is assumed."""
        kernel = self.kernel(node)
        is_known = self.target.is_modelled and node.op not in self.declared
        if kernel and (kernel.access.keeps_output or (is_known and kernel.memory)):
            return kernel.access
        return OPAQUE
