"""Does what Prepare does to a graph: checks each node, and settles the shapes that kernels rewrite."""

import contextlib
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from budget.errors import BudgetError, ModelRefused, printable
from budget.model.graph import Graph, Node, Subgraph, Tensor
from budget.shell import quote
from budget.tflm.abi import ELEMENT_SIZES, int_array_bytes, tensor_bytes
from budget.tflm.calls import check_call
from budget.tflm.kernel import FIX_SHAPES, Kernel, Refusal, require
from budget.tflm.older import check_file
from budget.tflm.runtime import Runtime
from budget.tflm.signature import check_signature
from budget.tflm.variables import ResourceVariables

T = TypeVar("T")

MAX_TENSOR_BYTES = 2**31 - 1  # the planner keeps sizes in an int

# What a rule may raise on a node whose refusal was accepted, since it was written for checked ones.
MISFIT = (LookupError, AssertionError, ArithmeticError, ValueError, TypeError, struct.error)

_INSTEAD = {
    "SELECT": "In place of tf.where, multiply by a mask from tf.cast. For a Keras Embedding, use tf.gather.",
    "TILE": "If it comes from an UpSampling layer, use Resizing(..., interpolation='nearest') instead.",
    "GELU": "Use x * sigmoid(1.702 * x), which is close to it.",
    "REDUCE_PROD": "If it only computes a shape, convert the model again with a fixed batch size.",
    "LSTM": "Convert a Keras LSTM with a fixed batch size, which gives UNIDIRECTIONAL_SEQUENCE_LSTM.",
    "DENSIFY": "Convert the model without EXPERIMENTAL_SPARSITY.",
}
# The ops into which other compilers turn a whole network.
_COMPILED_FOR = {
    "edgetpu-custom-op": (
        "Google's Edge TPU",
        "Use the model from before edgetpu_compiler, or declare Coral's kernel under 'ops:'.",
    ),
    "NeutronGraph": (
        "NXP's Neutron NPU",
        "Use the model from before the Neutron converter, or declare NXP's kernel under 'ops:'.",
    ),
}
_FIX_GROWING_LOOP = "If this is the loop of a recurrent layer, give that layer unroll=True."


class PreparedNode(NamedTuple):
    """A node with its final shapes, its kernel, and what checking it found."""

    node: Node
    kernel: Kernel | None  # None for the user's own op
    kept: tuple[int, ...]  # tail allocations that no kernel rule lists: a copied shape, a variable's storage
    accepted: tuple[str, ...] = ()  # the faults that the user has accepted
    is_unchecked: bool = False  # its kernel is not the one that the checks describe


class Prepared(NamedTuple):
    """A model as one runtime sees it."""

    runtime: Runtime
    graph: Graph  # with the shapes that the planner will see
    nodes: tuple[PreparedNode, ...]
    resource_variables: int
    handles: frozenset[tuple[int, int]]  # (subgraph, tensor) of VAR_HANDLE outputs, which are not planned
    separate_variables: bool = False  # the table of resource variables is on another allocator
    is_split: bool = False  # TFLM is given a persistent and a non-persistent arena


def prepare(graph: Graph, runtime: Runtime) -> Prepared:
    """Return the model as Prepare leaves it. Raises BudgetError for what would fail on the device."""
    kernels = _find_kernels(graph, runtime)
    with _refusals(graph, ""):
        check_file(graph, runtime.target)
    variables = ResourceVariables()
    subgraphs, prepared = [], []
    for index, subgraph in enumerate(graph.subgraphs):
        tensors = list(subgraph.tensors)
        with _refusals(graph, f"subgraph {index}"):
            for tensor in tensors:
                _check_type(tensor)
        nodes = []
        for stored in subgraph.nodes:
            with _refusals(graph, stored.place, is_called=index > 0):
                kernel = kernels[stored.op, stored.is_custom]
                checks = _Checks(stored, runtime)
                node, kept = _prepare_node(stored, kernel, tensors, checks)
                kept += variables.prepare(node)
                prepared.append(PreparedNode(node, kernel, tuple(kept), checks.accepted, checks.is_unchecked))
            nodes.append(node)
        with _refusals(graph, f"subgraph {index}"):
            for tensor in tensors:
                _check_size(tensor)
        inputs, outputs = _current(subgraph.inputs, tensors), _current(subgraph.outputs, tensors)
        subgraphs.append(Subgraph(tuple(tensors), tuple(nodes), inputs, outputs))
    graph = replace(graph, subgraphs=tuple(subgraphs))
    for node in graph.nodes:
        with _refusals(graph, node.place):
            check_call(node, graph.subgraphs)
            variables.check(node)
    return Prepared(
        runtime=runtime,
        graph=graph,
        nodes=tuple(prepared),
        resource_variables=len(variables),
        handles=frozenset(variables.handles),
    )


class _Checks:
    """Runs the checks of a node's kernel, and lets through the refusals that do not hold for this TFLM."""

    def __init__(self, node: Node, runtime: Runtime) -> None:
        mine = runtime.declared.get(node.op)
        self.op, self.target, self.names = node.op, runtime.target, mine.accept if mine else ()
        self.is_exempt = self.is_unchecked = runtime.runs_uint8(node)
        self.accepted: tuple[str, ...] = ()
        if not node.is_custom and runtime.kernel(node) is None:
            self.accepted = (f"upstream TFLM has no kernel for {printable(node.op)}",)

    def run(self, check: Callable[[], T], name: str = "") -> T | None:
        """Return what a check returns, or None if it fails in a way that is let through.

        `name` is the one of REFUSALS by which the user can accept it. The default is the refusal's own.
        """
        try:
            return check()
        except Refusal as refusal:
            name = name or refusal.name
            if name in self.names:
                self.accepted, self.is_unchecked = (*self.accepted, refusal.fault), True
            elif not (self.is_exempt and name in ("types", "quantisation")):
                raise _Acceptable(refusal, self.op, name) from None
        except MISFIT:
            if not self.is_unchecked:
                raise
        return None


class _Acceptable(Refusal):
    def __init__(self, refusal: Refusal, op: str, name: str) -> None:
        super().__init__(refusal.fault, refusal.fix, name)
        self.op = op


def _how_to_accept(op: str, name: str) -> str:
    value = quote(f"{printable(op)}.accept={name}")
    return f"If your TFLM does run it, give --op {value}."


@contextlib.contextmanager
def _refusals(graph: Graph, place: str, is_called: bool = False) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        # Keras collects a sequence in a tensor that grows, however fixed the input's shape is.
        fix = f"{refusal.fix} {_FIX_GROWING_LOOP}" if is_called and refusal.fix == FIX_SHAPES else refusal.fix
        if isinstance(refusal, _Acceptable):
            fix += f" {_how_to_accept(refusal.op, refusal.name)}"
        raise ModelRefused(refusal.fault, file=graph.source, place=place, fix=fix) from None


def _find_kernels(graph: Graph, runtime: Runtime) -> dict[tuple[str, bool], Kernel | None]:
    """Return each op's kernel. Missing ones are refused all at once: one conversion can mend them all."""
    kernels: dict[tuple[str, bool], Kernel | None] = {}
    missing: dict[str, Node] = {}
    for node in graph.nodes:
        kernel, mine = runtime.kernel(node), runtime.declared.get(node.op)
        is_users = mine and mine.registration
        if is_users and node.is_custom:
            kernel = None
        elif kernel is None and not node.is_custom and mine and "missing" in mine.accept:
            kernel = Kernel(f"Add{node.op.title().replace('_', '')}", "*?... -> *?...", memory=None)
        elif kernel is None:
            missing.setdefault(node.op, node)
        elif is_users:
            # The arena would be for the user's kernel, and the resolver would register TFLM's.
            raise BudgetError(
                f"a registration is declared for {node.op}, and only a custom op can have one",
                file=graph.source,
                place=node.place,
                fix="Remove it under 'ops:'. To replace the kernel, link yours under TFLM's name for it.",
            )
        kernels[node.op, node.is_custom] = kernel
    if missing:
        first, *others = missing.values()
        fault, fix = _why_missing(first)
        if others:
            fault += f" (nor for {', '.join(printable(node.op) for node in others[:20])})"
        raise ModelRefused(fault, file=graph.source, place=first.place, fix=fix)
    return kernels


def _why_missing(node: Node) -> tuple[str, str]:
    name = printable(node.op)
    makes = f", which writes {node.output}" if node.outputs else ""
    if not node.is_custom:
        fix = _INSTEAD.get(node.op, "Rewrite that part of the model with ops that TFLM has.")
        return f"TFLM has no kernel for {name}{makes}", f"{fix} {_how_to_accept(node.op, 'missing')}"
    if node.op.startswith("Flex"):
        return (
            f"Flex ops need full TensorFlow, so TFLM has no kernel for {name}{makes}",
            "Convert without SELECT_TF_OPS, and rewrite what the converter then rejects.",
        )
    if node.op in _COMPILED_FOR:
        processor, fix = _COMPILED_FOR[node.op]
        return f"the model is compiled for {processor}, and upstream TFLM has no kernel for '{name}'", fix
    return (
        f"TFLM has no kernel for the custom op '{name}'{makes}",
        "Give its registration and memory under 'ops:' in budget.yaml.",
    )


def _current(stored: Iterable[Tensor], tensors: list[Tensor]) -> tuple[Tensor, ...]:
    return tuple(tensors[tensor.index] for tensor in stored)


def _prepare_node(
    stored: Node, kernel: Kernel | None, tensors: list[Tensor], checks: _Checks
) -> tuple[Node, list[int]]:
    """Check a node, and return it with its final shapes and the size of any shape that is copied.

    The final shapes are also written to `tensors`.
    """
    node = replace(
        stored,
        inputs=tuple(tensor and tensors[tensor.index] for tensor in stored.inputs),
        outputs=_current(stored.outputs, tensors),
    )
    require(
        node.is_custom or node.custom_options is None,
        "a builtin op carries custom options, which TFLM rejects",
        "Convert the model again.",
    )
    kept = []
    if kernel:
        checks.run(partial(check_signature, node, kernel.signature), "types")
    for tensor in node.operands:
        _check_size(tensor)
        _check_data(tensor)
    if kernel:
        for position in kernel.constants:
            checks.run(partial(_check_constant, node, position), "constants")
        if kernel.reshape and (shape := checks.run(partial(kernel.reshape, node))) is not None:
            # The kernel writes the new shape over a copy of the old one, so it cannot grow.
            require(
                len(shape) <= node.output.rank, f"shapes do not agree: {node.output} must be {list(shape)}"
            )
            kept.append(int_array_bytes(node.output.rank))
            tensors[node.output.index] = replace(node.output, shape=shape)
            node = replace(node, outputs=(tensors[node.output.index],))
    _check_results(node)
    if kernel:
        for check in kernel.checks:
            checks.run(partial(check, node))
        if kernel.build_check:
            checks.run(partial(kernel.build_check, node, checks.target))
    return node, kept


def _check_constant(node: Node, position: int) -> None:
    require(
        node.input(position).is_constant,
        f"input {position}, {node.input(position)}, is not constant, as TFLM's kernel requires",
        "Convert with a fixed batch size and input shape, so that the converter can fold it.",
    )


def _check_type(tensor: Tensor) -> None:
    if tensor.type not in ELEMENT_SIZES:
        raise Refusal(
            f"{tensor} is of type {tensor.type}, which TFLM cannot allocate",
            "Change the model so that it uses numbers only.",
        )


def _check_size(tensor: Tensor) -> None:
    if min(tensor.shape, default=0) < 0:
        raise Refusal(f"{tensor} has the open shape {list(tensor.shape)}")
    if tensor_bytes(tensor) > MAX_TENSOR_BYTES:
        raise Refusal(f"{tensor}, {list(tensor.shape)}, is larger than 2 GiB")


def _check_data(tensor: Tensor) -> None:
    needed = (tensor.count + 1) // 2 if tensor.type == "int4" else tensor_bytes(tensor)
    if tensor.data is not None and len(tensor.data) < needed:
        raise Refusal(
            f"{tensor} holds {len(tensor.data):,} B, and its shape {list(tensor.shape)} needs {needed:,} B",
            "Convert the model again.",
        )


def _check_results(node: Node) -> None:
    for tensor in node.outputs:
        if tensor.shape != (0,) and min(tensor.shape, default=1) <= 0:
            raise Refusal(
                f"its output, {tensor}, has the dynamic shape {list(tensor.shape)}, and TFLM resizes nothing"
            )
        _check_size(tensor)
        if tensor.is_constant and not tensor.is_variable:
            raise Refusal(
                f"its output, {tensor}, is a constant, so the kernel would write to Flash",
                "Convert the model again.",
            )
    for tensor in node.intermediates:
        if tensor.count:
            raise Refusal(
                f"its intermediate, {tensor}, is not empty, which TFLM rejects",
                "Convert the model again with a current converter.",
            )
