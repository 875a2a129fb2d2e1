"""Which TFLM this is: the kernel that a release and a back end give each node."""

from collections.abc import Collection, Mapping, Sequence

from budget.model.graph import Node
from budget.target import EARLY, DeclaredOp, Quirk, Target
from budget.tflm import older
from budget.tflm.backends import Override, backend_of
from budget.tflm.kernel import OPAQUE, Access, Allocations, Kernel
from budget.tflm.releases import abi_of, release_of


class Runtime:
    """A release of TFLM with a back end laid over it, and the ops that the user declares."""

    def __init__(self, target: Target, declared: Mapping[str, DeclaredOp] | None = None) -> None:
        self.target, self.declared = target, declared or {}
        self.release, self.backend = release_of(target), backend_of(target.kernels)
        self.abi = abi_of(target)
        self._kernels: dict[tuple[str, bool], Kernel | None] = {}

    @property
    def is_exact(self) -> bool:
        """Whether the rules describe this release, and do not merely bound it or guess at it."""
        return not self.target.is_older and Quirk.NEWER not in self.target.quirks

    def variants(self, ops: Collection[str]) -> list["Runtime"]:
        """Return each runtime that this may be, where the build leaves open what some of these ops take."""
        targets = self.backend.variants(self.target) if self.backend.overrides.keys() & ops else ()
        return [Runtime(target, self.declared) for target in targets] or [self]

    def kernel(self, node: Node) -> Kernel | None:
        """Return the kernel for a node, as this back end has it. None if TFLM has no such op."""
        key = node.op, node.is_custom
        if key not in self._kernels:
            override = self.backend.overrides.get(node.op, self.backend.otherwise)
            if self._is_reference(node.op):
                override = Override()
            kernel = (found := self.release.kernel(node)) and override.applied_to(found)
            self._kernels[key] = kernel and older.with_quirks(node.op, kernel, self.target)
        return self._kernels[key]

    def forms(self, op: str) -> Sequence[Allocations]:
        """Return each form that the op's memory may have in an older tree. Empty if only the kernel's."""
        is_unknown = not self.target.is_modelled or (
            op == older.LSTM and Quirk.OLD_LSTM in self.target.quirks
        )
        if not self.target.is_older or is_unknown or self._is_reference(op):
            return ()
        return self.backend.older.get(op) or older.FORMS.get(op, ())

    def runs_uint8(self, node: Node) -> bool:
        """Whether this is a uint8 node that the tree, unlike today's TFLM, has a kernel for."""
        has_kernel = f"{Quirk.UINT8}{node.op}" in self.target.quirks
        return has_kernel and any(tensor.type == "uint8" for tensor in node.operands)

    def _is_reference(self, op: str) -> bool:
        return f"{Quirk.REFERENCE}{op}" in self.target.quirks

    def access(self, node: Node) -> Access:
        """Return how the node's kernel treats its operands. Nothing is assumed of an unmodelled one."""
        kernel = self.kernel(node)
        is_known = self.target.is_modelled and node.op not in self.declared and self.target.release != EARLY
        if kernel and (kernel.access.keeps_output or (is_known and kernel.memory)):
            return kernel.access
        return OPAQUE
