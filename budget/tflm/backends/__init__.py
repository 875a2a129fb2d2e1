"""The sets of kernels that TFLM can be built with, as what differs from the reference kernels.

Start with `Backend` and `Override` here. `reference`, `cmsis_nn`, `esp_nn` and `vendor` each define a
`BACKEND`.

The rest says when an output may overlap its input: `leads` explains that, `reference_leads` has the reference
kernels' rules, `traced` chooses the rules for a runtime, and `sources` checks the user's tree.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple

from budget.model.graph import Node
from budget.target import Target
from budget.tflm.kernel import Allocations, Caution, Check, Kernel, Needs, Specialised
from budget.tflm.ops.dense import is_per_channel

UNKNOWN = Allocations()  # as an override's memory: the user has to declare it, or measure it
HALTS = "halts on a faulty debug check in Invoke unless TFLM is built with NDEBUG"


class Override(NamedTuple):
    """How a back end's kernel differs from the reference kernel."""

    memory: Allocations | None = None
    checks: tuple[Check, ...] = ()  # beyond the reference kernel's
    build_check: Callable[[Node, Target], None] | None = None
    specialised: Specialised | None = None

    def applied_to(self, kernel: Kernel) -> Kernel:
        """Return the reference kernel with these differences. Its own checks stay, and come first."""
        memory = None if self.memory is UNKNOWN else self.memory or kernel.memory
        return kernel._replace(
            memory=memory,
            checks=kernel.checks + self.checks,
            build_check=self.build_check or kernel.build_check,
            specialised=self.specialised or kernel.specialised,
        )


def unbiased_depthwise(needs: Iterable[Needs], target: Target) -> Iterator[Caution]:
    """Warn of the reference depthwise kernel, which wants a bias as long as its channels."""
    for node in (need.node for need in needs if not need.node.is_custom):
        if node.op == "DEPTHWISE_CONV_2D" and not node.optional(2) and node.output.shape[3] > 1:
            yield Caution(f"{node.place} has no bias, so it {HALTS}", "halt")


def float_faults(needs: Sequence[Needs], target: Target) -> Iterator[Caution]:
    """Yield the reference kernels' warnings for float nodes, which every back end leaves to them."""
    floats = (need for need in needs if need.node.outputs and need.node.output.type == "float32")
    return unbiased_depthwise(floats, target)


def esp_int16_dense(needs: Sequence[Needs]) -> Iterator[Caution]:
    """Warn of the int16 dense layers that esp-tflite-micro gets wrong, with or without ESP-NN."""
    for node in (need.node for need in needs if not need.node.is_custom):
        if node.op == "FULLY_CONNECTED" and node.output.type == "int16":
            bias = node.optional(2)
            if is_per_channel(node) or (bias and bias.type != "int64"):
                yield Caution(
                    f"{node.place} is int16, for which esp-tflite-micro assumes one scale and an int64 bias"
                )


class Backend(NamedTuple):
    """A set of kernels, described by what differs from the reference kernels."""

    overrides: Mapping[str, Override]  # by op
    otherwise: Override = Override()
    # What may go wrong on the device although TFLM accepts these nodes.
    warnings: Callable[[Sequence[Needs], Target], Iterable[Caution]] = float_faults
    can_be_measured: bool = True  # it runs on a core that is emulated
    # By op: each form that its memory had until December 2024.
    older: Mapping[str, Sequence[Allocations]] = {}
    # The builds that a target may stand for. Empty if it leaves nothing open.
    variants: Callable[[Target], Sequence[Target]] = lambda target: ()


def backend_of(kernels: str) -> Backend:
    """Return the back end for one of KERNEL_SETS, from the module that is named after it."""
    backend: Backend = import_module(f"{__name__}.{kernels.replace('-', '_')}").BACKEND
    return backend
