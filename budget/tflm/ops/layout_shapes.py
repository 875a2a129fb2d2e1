"""The shapes that ops which only move data must have."""

import math

from budget.model.graph import Node
from budget.tflm.checks import (
    axis_of,
    broadcast,
    constant,
    expect_count,
    expect_quantization,
    expect_rank,
    expect_shape,
)
from budget.tflm.kernel import Shape, require


def _with(shape: Shape, axis: int, *sizes: int) -> Shape:
    """Return the shape with one dimension replaced by any number of others."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def reshaped(node: Node) -> Shape | None:
    """Return a RESHAPE's output shape with its -1 worked out. None if the stored shape stands.

    Refuses a shape that does not hold exactly the input's elements.
    """
    shape, count = node.output.shape, node.input(0).count
    require(
        shape != (0,) or len(node.inputs) > 1,
        f"{node.output} is [0], an old spelling of a scalar, for which TFLM writes to the model in Flash",
        "Convert the model again with a current converter.",
    )
    if shape.count(-1) == 1 and node.output.count < 0:
        shape = _with(shape, shape.index(-1), count // -node.output.count)
    require(
        math.prod(shape) == count,
        f"shapes do not agree: {node.input(0)} has {count:,} elements, and {node.output} is {list(shape)}",
    )
    return None if shape == node.output.shape else shape


def check_new_shape(node: Node) -> None:
    """Refuse a RESHAPE or a SQUEEZE whose options list more dimensions than TFLM reads."""
    for name in ("new_shape", "squeeze_dims"):
        require(len(node.options.get(name, ())) <= 8, f"{name} has more than the 8 entries that TFLM reads")


def check_squeeze(node: Node) -> None:
    """Refuse a SQUEEZE that would remove a dimension other than one of size 1."""
    data = node.input(0)
    for axis in node.options.get("squeeze_dims", ()):
        require(data.shape[axis_of(axis, data.rank)] == 1, f"dimension {axis} of {data} is not 1")
    expect_shape(node.output, data.shape)


def check_expand_dims(node: Node) -> None:
    """Refuse an EXPAND_DIMS whose output is not its input with a 1 put in at the axis."""
    expect_count(node.input(1), 1)
    shape = node.input(0).shape
    axis = axis_of(constant(node, 1)[0], len(shape) + 1)
    expect_shape(node.output, (*shape[:axis], 1, *shape[axis:]), exact=True)


def check_concatenation(node: Node) -> None:
    """Refuse a CONCATENATION of more than 10 inputs, or of inputs that do not join into its output."""
    require(
        len(node.inputs) <= 10,
        f"it has {len(node.inputs)} inputs, and TFLM's kernel takes 10",
        "Concatenate in several steps.",
    )
    shape = node.output.shape
    axis = axis_of(node.option("axis"), len(shape))
    for tensor in node.operands:
        expect_rank(tensor, len(shape))
        expect_shape(tensor, _with(shape, axis, tensor.shape[axis]), exact=True)
    expect_shape(node.output, _with(shape, axis, sum(t.shape[axis] for t in node.operands)), exact=True)


def _check_stack(node: Node, whole: Shape, parts: str, count_option: str) -> None:
    tensors = node.operands if parts == "inputs" else node.outputs
    axis = axis_of(node.option("axis"), len(whole))
    require(
        whole[axis] == node.option(count_option) == len(tensors),
        f"shapes do not agree: it has {len(tensors)} {parts} for dimension {axis} of {list(whole)}",
    )
    for tensor in tensors:
        expect_shape(tensor, _with(whole, axis))


def check_pack(node: Node) -> None:
    """Refuse a PACK whose inputs do not stack into its output."""
    _check_stack(node, node.output.shape, "inputs", "values_count")


def check_unpack(node: Node) -> None:
    """Refuse an UNPACK whose outputs do not stack into its input."""
    _check_stack(node, node.input(0).shape, "outputs", "num")


def check_split(node: Node) -> None:
    """Refuse a SPLIT or a SPLIT_V whose outputs do not join into its input. A SPLIT's must be alike."""
    is_even = node.op == "SPLIT"
    data, axis_position = (node.input(1), 0) if is_even else (node.input(0), 2)
    expect_count(node.input(axis_position), 1)
    axis = axis_of(constant(node, axis_position)[0], data.rank)
    for tensor in node.outputs:
        expect_rank(tensor, data.rank)
        expect_shape(
            tensor, _with(data.shape, axis, (node.output if is_even else tensor).shape[axis]), exact=True
        )
    expect_shape(data, _with(data.shape, axis, sum(t.shape[axis] for t in node.outputs)), exact=True)


def check_pad(node: Node) -> None:
    """Refuse padding that lacks two amounts for each axis or, if constant, does not give the output."""
    data = node.input(0)
    expect_count(node.input(1), 2 * data.rank)
    if pads := node.input(1).integers():
        shape = [size + pads[2 * i] + pads[2 * i + 1] for i, size in enumerate(data.shape)]
        expect_shape(node.output, shape, exact=True)


def check_pad_value(node: Node) -> None:
    """Refuse a padding value that is not a single element or, in int8, is quantised unlike the output."""
    if value := node.optional(2):
        expect_count(value, 1)
        if value.type == "int8":
            expect_quantization(value, node.output.scale, node.output.zero_point)


def check_transpose(node: Node) -> None:
    """Refuse a TRANSPOSE whose order is not a permutation of the axes, or does not give its output."""
    data, order = node.input(0), constant(node, 1)
    require(
        sorted(order) == list(range(data.rank)),
        f"{node.input(1)} is not a permutation of 0 to {data.rank - 1}",
        "Give the permutation without negative axes.",
    )
    expect_shape(node.output, [data.shape[i] for i in order], exact=True)


def check_slice(node: Node) -> None:
    """Refuse a SLICE unless it has a start and a size for each axis.

    Where those are constant, they must stay within the input and give the output's shape.
    """
    data = node.input(0)
    expect_shape(node.input(1), (data.rank,), exact=True)
    expect_shape(node.input(2), (data.rank,), exact=True)
    begins, sizes = node.input(1).integers(), node.input(2).integers()
    if begins and sizes:
        shape = []
        for whole, begin, size in zip(data.shape, begins, sizes, strict=True):
            shape.append(whole - begin if size == -1 else size)
            require(0 <= begin <= begin + shape[-1] <= whole, f"the slice leaves {data}, {list(data.shape)}")
        expect_shape(node.output, shape)


def check_strided_slice(node: Node) -> None:
    """Refuse a STRIDED_SLICE whose output is not what TFLM's kernel makes of its bounds and masks."""
    data = node.input(0)
    begins, ends, strides = (constant(node, position) for position in (1, 2, 3))
    fix = "Write the slice with an index for every axis, and with no '...' or new axis."
    require(
        min(map(len, (begins, ends, strides))) >= data.rank, f"it does not slice every axis of {data}", fix
    )
    shape = []
    for i, size in enumerate(data.shape):
        require(strides[i], "a stride is zero", fix)
        begin = None if node.option("begin_mask") >> i & 1 else begins[i]
        end = None if node.option("end_mask") >> i & 1 else ends[i]
        if not node.option("shrink_axis_mask") >> i & 1:
            shape.append(len(range(size)[begin : end : strides[i]]))
    if node.option("ellipsis_mask") or node.option("new_axis_mask"):
        require(
            node.output.shape == tuple(shape), "TFLM's kernel ignores ellipsis_mask and new_axis_mask", fix
        )
    expect_shape(node.output, shape, exact=True)


def check_update_slice(node: Node) -> None:
    """Refuse a DYNAMIC_UPDATE_SLICE whose update does not fit its input, or that lacks a start per axis."""
    data, update = node.input(0), node.input(1)
    expect_rank(update, data.rank)
    expect_shape(update, tuple(map(min, data.shape, update.shape)), exact=True)
    expect_shape(node.input(2), (data.rank,), exact=True)


def check_reverse(node: Node) -> None:
    """Refuse a REVERSE_V2 whose axes are not adjacent."""
    expect_rank(node.input(1), 1)
    axes = sorted(axis_of(axis, node.input(0).rank) for axis in node.input(1).integers() or ())
    require(
        not axes or axes == list(range(axes[0], axes[0] + len(axes))),
        f"the axes {axes} are not adjacent, which TFLM's kernel rejects",
        "Reverse one axis at a time.",
    )


def check_resize(node: Node) -> None:
    """Refuse a resize whose output is not of the size that it asks for, or whose options conflict."""
    expect_rank(node.input(0), 4)
    expect_shape(node.input(1), (2,), exact=True)
    batch, _, _, depth = node.input(0).shape
    expect_shape(node.output, (batch, *constant(node, 1), depth), exact=True)
    require(
        node.op != "RESIZE_BILINEAR"
        or not (node.option("align_corners") and node.option("half_pixel_centers")),
        "align_corners and half_pixel_centers are both set",
        "Choose one.",
    )


def check_space_batch(node: Node) -> None:
    """Refuse a SPACE_TO_BATCH_ND or a BATCH_TO_SPACE_ND whose shapes do not fit its blocks and padding."""
    space, batched = node.input(0), node.output
    if node.op == "BATCH_TO_SPACE_ND":
        space, batched = batched, space
    expect_rank(space, 3, 4)
    expect_count(node.input(1), space.rank - 2)
    expect_count(node.input(2), 2 * (space.rank - 2))
    blocks, pads = node.input(1).integers(), node.input(2).integers()
    if blocks and pads:
        require(min(blocks) > 0, "a block size is not positive")
        sizes = [(space.shape[1 + i] + pads[2 * i] + pads[2 * i + 1]) // b for i, b in enumerate(blocks)]
        expect_shape(batched, (space.shape[0] * math.prod(blocks), *sizes, space.shape[-1]), exact=True)


def check_batch_padding(node: Node) -> None:
    """Refuse a SPACE_TO_BATCH_ND that may pad an output whose zero point is not 0.

    The kernel never tells its loop the zero point.
    """
    pads = node.input(2).integers()
    require(
        not node.output.zero_point or (pads is not None and not any(pads)),
        f"TFLM's kernel pads {node.output} with 0, not with its zero point of {node.output.zero_point}",
        "Pad with a layer of its own, such as ZeroPadding2D, and give the dilated layer 'valid' padding.",
    )


def space_to_depth(node: Node) -> Shape:
    """Return a SPACE_TO_DEPTH's output shape. Refuses a block that does not divide the height and width."""
    expect_rank(node.input(0), 4)
    (batch, height, width, depth), block = node.input(0).shape, node.option("block_size")
    require(
        block > 0 and not height % block and not width % block, f"{block} does not divide {node.input(0)}"
    )
    return (batch, height // block, width // block, depth * block**2)


def depth_to_space(node: Node) -> Shape:
    """Return a DEPTH_TO_SPACE's output shape. Refuses a block whose square does not divide the depth."""
    expect_rank(node.input(0), 4)
    (batch, height, width, depth), block = node.input(0).shape, node.option("block_size")
    require(block > 0 and not depth % block**2, f"{block} squared does not divide {node.input(0)}")
    return (batch, height * block, width * block, depth // block**2)


def gathered(node: Node) -> Shape:
    """Return a GATHER's output shape. Refuses data and indices that do not share their batch dimensions."""
    data, indices = node.input(0), node.input(1)
    axis, batch = axis_of(node.option("axis"), data.rank), node.option("batch_dims")
    if batch < 0:
        batch += indices.rank
    require(
        0 <= batch <= min(axis, indices.rank) and data.shape[:batch] == indices.shape[:batch],
        f"shapes do not agree: {data} and {indices} do not share {batch} batch dimensions",
    )
    return _with(data.shape, axis, *indices.shape[batch:])


def gathered_nd(node: Node) -> Shape:
    """Return a GATHER_ND's output shape. Refuses indices into more dimensions than 5, or the data's."""
    data, indices = node.input(0), node.input(1)
    expect_rank(indices, 1, 6)
    require(indices.shape[-1] <= min(5, data.rank), f"{indices} indexes too many dimensions of {data}")
    return (*indices.shape[:-1], *data.shape[indices.shape[-1] :])


def looked_up(node: Node) -> Shape:
    """Return an EMBEDDING_LOOKUP's output shape. Refuses one that the stored output has no room for."""
    ids, table = node.input(0), node.input(1)
    expect_rank(ids, 1)
    expect_rank(table, 2, 6)
    shape = (ids.count, *table.shape[1:], *node.output.shape[table.rank :])
    require(
        math.prod(shape) <= node.output.count, f"shapes do not agree: {node.output} must be {list(shape)}"
    )
    return shape


def check_fill(node: Node) -> None:
    """Refuse a FILL whose value is not a scalar, or whose output is not of the shape that it is given."""
    expect_rank(node.input(0), 1)
    expect_rank(node.input(1), 0)
    expect_shape(node.output, constant(node, 0), exact=True)


def check_broadcast_to(node: Node) -> None:
    """Refuse a BROADCAST_TO whose output is not the given shape, or one that the input cannot fill."""
    expect_shape(node.output, constant(node, 1), exact=True)
    expect_shape(node.output, broadcast([node.input(0).shape, node.output.shape]), exact=True)


def check_broadcast_args(node: Node) -> None:
    """Refuse a BROADCAST_ARGS unless its inputs are vectors, and its output is as long as the longer."""
    for tensor in node.operands:
        expect_rank(tensor, 1)
    expect_shape(node.output, (max(tensor.count for tensor in node.operands),), exact=True)


def check_shape(node: Node) -> None:
    """Refuse a SHAPE whose output does not have an element for each dimension of its input."""
    expect_count(node.output, node.input(0).rank)
