"""Follows resource variables through the nodes, as MicroResourceVariables does in Prepare."""

from budget.model.graph import Node, Tensor
from budget.tflm.abi import tensor_bytes
from budget.tflm.kernel import require


class ResourceVariables:
    """The resource variables that the nodes prepared so far name, and the size of each."""

    def __init__(self) -> None:
        self._names: list[tuple[object, object]] = []
        self._sizes: dict[int, int] = {}
        self.handles: dict[tuple[int, int], int] = {}  # (subgraph, tensor) -> variable

    def __len__(self) -> int:
        return len(self._names)

    def prepare(self, node: Node) -> list[int]:
        """Return what the node allocates: a variable's storage, the first time that it is assigned."""
        if node.is_custom:
            return []
        if node.op == "VAR_HANDLE":
            self.handles[node.subgraph, node.output.index] = self._find_or_add(node)
        elif node.op == "ASSIGN_VARIABLE":
            variable = self._variable(node)
            if variable is not None and variable not in self._sizes:
                self._sizes[variable] = tensor_bytes(node.input(1))
                return [self._sizes[variable]]
        return []

    def check(self, node: Node) -> None:
        """Refuse a read or a write that does not copy exactly the variable's size.

        Call it once every node is prepared.
        """
        if node.is_custom or node.op not in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            return
        if (variable := self._variable(node)) is None:
            return
        value: Tensor = node.output if node.outputs else node.input(1)
        require(
            variable in self._sizes,
            f"no node assigns the variable behind {node.input(0)}, so it has no storage",
            "Give the variable an initial value.",
        )
        require(
            tensor_bytes(value) == self._sizes[variable],
            f"shapes do not agree: {value} has {tensor_bytes(value):,} B, "
            f"its variable {self._sizes[variable]:,} B",
        )

    def _variable(self, node: Node) -> int | None:
        """Return the number of the node's variable. None for a handle that is passed in at run time."""
        handle = node.input(0)
        if handle.is_constant and handle.type == "int32" and handle.count:
            return (handle.integers() or (0,))[0]
        return self.handles.get((node.subgraph, handle.index))

    def _find_or_add(self, node: Node) -> int:
        container, name = node.options.get("container"), node.options.get("shared_name")
        for variable, known in enumerate(self._names):
            if name == known[1] and container in (None, known[0]):
                return variable
        self._names.append((container, name))
        return len(self._names) - 1
