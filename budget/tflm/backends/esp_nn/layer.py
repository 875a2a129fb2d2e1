"""A convolution's dimensions, as ESP-NN's sizing functions see them."""

from typing import NamedTuple

from budget.model.graph import Node
from budget.target import round_up
from budget.tflm.window import Axis, window


class Layer(NamedTuple):
    """One CONV_2D or DEPTHWISE_CONV_2D."""

    rows: Axis
    columns: Axis
    depth: int
    channels: int  # of the output
    groups: int = 1  # of a CONV_2D

    @classmethod
    def of(cls, node: Node) -> "Layer":
        """Return the dimensions of a convolution's node."""
        depth = node.input(0).shape[3]
        groups = max(1, depth // node.input(1).shape[3]) if node.op == "CONV_2D" else 1
        return cls(*window(node), depth, node.output.shape[3], groups)

    @property
    def pixels(self) -> int:
        """The pixels of the input."""
        return self.rows.size * self.columns.size

    @property
    def outputs(self) -> int:
        """The pixels of the output."""
        return self.rows.output * self.columns.output

    @property
    def taps(self) -> int:
        """The positions of the filter: its height times its width."""
        return self.rows.filter * self.columns.filter

    @property
    def row(self) -> int:
        """The bytes of input under one row of the filter."""
        return self.columns.filter * self.depth

    @property
    def patch(self) -> int:
        """The bytes of input under the whole filter."""
        return self.taps * self.depth

    @property
    def is_pointwise(self) -> bool:
        """Whether the filter is 1x1 and both strides are 1."""
        return self.taps == self.rows.stride == self.columns.stride == 1

    @property
    def is_3x3(self) -> bool:
        """Whether the filter has three rows and three columns."""
        return self.rows.filter == self.columns.filter == 3

    @property
    def is_padded(self) -> bool:
        """Whether there is padding before the first row or the first column."""
        return bool(self.rows.padding or self.columns.padding)

    @property
    def padding(self) -> tuple[int, int]:
        """Twice the padding before the first row, and before the first column."""
        return 2 * self.rows.padding, 2 * self.columns.padding

    @property
    def overhang(self) -> tuple[int, int]:
        """How far past the input ESP-NN takes the filter to reach, until 1.2.3."""
        down, across = (a.output * a.stride + a.filter - 1 - a.size for a in (self.rows, self.columns))
        return down, across

    @property
    def margins(self) -> tuple[int, int]:
        """The rows and the columns of padding that the filter does reach, on both sides together."""
        down, across = (max(a.padding, reach(a) - a.size) for a in (self.rows, self.columns))
        return down, across

    def grown(self, down: int, across: int) -> int:
        """Return the bytes of a copy of the input with more rows and columns, or 0 if there are no more."""
        return (self.rows.size + down) * (self.columns.size + across) * self.depth if down or across else 0

    def one_group(self) -> tuple["Layer", int]:
        """Return one group as a layer of its own, and the bytes that hold its input and output meanwhile."""
        group = Layer(self.rows, self.columns, self.depth // self.groups, self.channels // self.groups)
        return group, group.pixels * group.depth + group.outputs * group.channels + 64

    def first_conv(self, slack: int) -> int:
        """Return the scratch of a CONV_2D as the S3's first kernels ask for it, and the P4's copy of them."""
        if not self.is_pointwise:
            return self.grown(*self.padding) + (self.taps * round_up(self.depth) + 4) * self.channels + slack
        depth = round_up(self.depth, 8)
        widened = self.pixels * depth if depth != self.depth else 0
        return depth * self.channels + widened + (16 * depth if self.pixels >= 8 else 0) + slack


def reach(axis: Axis, outputs: int | None = None) -> int:
    """Return how many padded inputs the filter covers for so many outputs; by default, for all."""
    return ((axis.output if outputs is None else outputs) - 1) * axis.stride + axis.filter
