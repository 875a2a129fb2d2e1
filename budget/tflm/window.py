"""The geometry of a filter that slides over an NHWC tensor."""

from typing import NamedTuple

from budget.model.graph import Node
from budget.tflm.checks import expect_rank
from budget.tflm.kernel import require

_SAME = 0


class Axis(NamedTuple):
    """The height or the width of an input, with the filter that slides along it."""

    size: int
    filter: int
    stride: int
    dilation: int
    is_padded: bool

    @property
    def span(self) -> int:
        """The length of input that the filter covers, with its dilation."""
        return (self.filter - 1) * self.dilation + 1

    @property
    def output(self) -> int:
        """The length of the output: the number of places at which the filter stops."""
        return max(0, (self.size + self.stride - (1 if self.is_padded else self.span)) // self.stride)

    @property
    def padding(self) -> int:
        """The padding before the first element. Where the total is odd, there is one more after the last."""
        return max(0, (self.output - 1) * self.stride + self.span - self.size) // 2


def window(node: Node) -> tuple[Axis, Axis]:
    """Return the height and width axes of a convolution or a pool."""
    expect_rank(node.input(0), 4)
    if weights := node.optional(1):
        expect_rank(weights, 4)
        filters = weights.shape[1:3]
        dilations = (node.option("dilation_h_factor"), node.option("dilation_w_factor"))
    else:
        filters, dilations = (node.option("filter_height"), node.option("filter_width")), (1, 1)
    strides = (node.option("stride_h"), node.option("stride_w"))
    require(
        min(*filters, *strides, *dilations) > 0,
        "a filter size, stride or dilation is not positive",
        "Convert the model again.",
    )
    is_padded = node.option("padding") == _SAME
    height, width = (
        Axis(node.input(0).shape[1 + i], filters[i], strides[i], dilations[i], is_padded) for i in (0, 1)
    )
    return height, width


def transposed_window(node: Node) -> tuple[Axis, Axis]:
    """Return the axes of the convolution that a TRANSPOSE_CONV undoes, which slides over its output."""
    strides, is_padded = (node.option("stride_h"), node.option("stride_w")), node.option("padding") == _SAME
    height, width = (
        Axis(node.output.shape[1 + i], node.input(1).shape[1 + i], strides[i], 1, is_padded) for i in (0, 1)
    )
    return height, width
