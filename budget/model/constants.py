"""Sums and selections over constant tensors, which are too large for Python's own loops."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from budget.model.graph import Graph, Tensor

Interval = tuple[int, int]  # the least and the greatest value


def _values(tensor: Tensor) -> np.ndarray:
    assert tensor.data is not None
    values = np.frombuffer(tensor.data, np.dtype(tensor.type).newbyteorder("<"), tensor.count)
    return values.reshape(tensor.shape)


def node_bytes(graph: Graph) -> Iterator[int]:
    """Yield the bytes of each node's constants and custom options, without those that an earlier node has.

    The sum is never more than the file's size.
    """
    seen, left = set[tuple[int, int]](), len(graph.data)
    for node in graph.nodes:
        blocks = filter(None, (*(tensor.data for tensor in node.operands), node.custom_options))
        # Several tensors may share a buffer, and several buffers the same bytes.
        new = {(np.frombuffer(block, np.uint8).ctypes.data, block.nbytes) for block in blocks} - seen
        seen |= new
        size = min(left, sum(size for _, size in new))
        left -= size
        yield size


def sum_bounds(weights: Tensor, inputs: Sequence[Interval], *, mixes: bool) -> list[Interval]:
    """Return the bounds of each output channel's weighted sum, given those of the input channels.

    Weights that mix channels have a row for each output. Others have a column for each, and one input for it.
    """
    low, high = np.array(inputs, np.int64).T
    rows = _values(weights).reshape(weights.shape[0], -1, len(inputs))
    above, below = (side(rows, 0).sum(1, dtype=np.int64) for side in (np.maximum, np.minimum))
    least, most = above * low + below * high, above * high + below * low
    axis = 1 if mixes else 0
    return list(zip(least.sum(axis).tolist(), most.sum(axis).tolist(), strict=True))


def weighed_channels(weights: Tensor, channels: int) -> set[int]:
    """Return the input channels that have some weight other than zero."""
    return set(np.flatnonzero(_values(weights).reshape(-1, channels).any(0)).tolist())


def selected(tensor: Tensor, axis: int, kept: Sequence[int]) -> Tensor:
    """Return the constant with only these positions along one axis."""
    values = _values(tensor).take(kept, axis)
    return replace(tensor, shape=values.shape, data=memoryview(values.tobytes()))
