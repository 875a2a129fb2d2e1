"""Ops that move data without computing on it."""

from budget.model.graph import Node
from budget.structures import OPTIONS
from budget.tflm.checks import int8_keeps_quantization, max_rank, no_activation, same_shape, symmetric_int16
from budget.tflm.kernel import MOVES_BYTES, NO_PREPARE, Access, Allocations, Kernel, with_pointers
from budget.tflm.ops import layout_shapes as shapes

_DATA_ONLY = Allocations(views="i0 o0")
_NUMBERS = "float32 int8 int16 int32"
_ANY = f"{_NUMBERS} int64 uint8 uint16 uint32 uint64 bool float16 bfloat16 float64 complex64 complex128"


def _pad(method: str) -> Kernel:
    return Kernel(
        method,
        f"T int32 T? -> T for {_NUMBERS}",
        Allocations(56),
        constants=(1,),
        checks=(max_rank(5), shapes.check_pad, shapes.check_pad_value),
    )


def _resize(method: str, types: str) -> Kernel:
    signature = f"T int32 -> T for {types}"
    return Kernel(
        method,
        signature,
        options=OPTIONS[method.removeprefix("Add")],
        constants=(1,),
        checks=(shapes.check_resize,),
    )


def _new_shape(node: Node) -> tuple[int, ...]:
    # The shape is the output tensor's own. Only without this operand does [0] stand for a scalar.
    return () if node.output.shape == (0,) else (1,)


KERNELS = {
    "RESHAPE": Kernel(
        "AddReshape",
        f"T *? -> T for {_ANY}",
        _DATA_ONLY,
        OPTIONS["Reshape"],
        checks=(shapes.check_new_shape,),
        reshape=shapes.reshaped,
        access=Access(reads_scales=False, unread=_new_shape, in_place=True),
    ),
    # Not in place: it calls memcpy without comparing the addresses, which C leaves undefined.
    "SQUEEZE": Kernel(
        "AddSqueeze",
        f"T -> T for {_ANY}",
        options=OPTIONS["Squeeze"],
        checks=(max_rank(8), shapes.check_new_shape, shapes.check_squeeze),
        access=MOVES_BYTES,
    ),
    "EXPAND_DIMS": Kernel(
        "AddExpandDims",
        "T int32 -> T for float32 int8 int16",
        constants=(1,),
        checks=(shapes.check_expand_dims,),
        access=Access(reads_scales=False, in_place=True),
    ),
    "CONCATENATION": Kernel(
        "AddConcatenation",
        f"T T... -> T for {_NUMBERS} int64 bool",
        Allocations(with_pointers(24, 2, padding=4), "all i0"),
        OPTIONS["Concatenation"],
        checks=(
            max_rank(6),
            shapes.check_concatenation,
            no_activation,
            int8_keeps_quantization,
            symmetric_int16,
        ),
    ),
    "PACK": Kernel(
        "AddPack",
        f"T T... -> T for {_NUMBERS} int64",
        NO_PREPARE,
        OPTIONS["Pack"],
        checks=(shapes.check_pack,),
        access=MOVES_BYTES,
    ),
    "UNPACK": Kernel(
        "AddUnpack",
        f"T -> T T... for {_NUMBERS}",
        NO_PREPARE,
        OPTIONS["Unpack"],
        checks=(shapes.check_unpack,),
        access=MOVES_BYTES,
    ),
    "SPLIT": Kernel(
        "AddSplit",
        f"int32 T -> T T... for {_NUMBERS}",
        Allocations(views="i0"),
        OPTIONS["Split"],
        constants=(0,),
        checks=(shapes.check_split,),
        access=MOVES_BYTES,
    ),
    "SPLIT_V": Kernel(
        "AddSplitV",
        f"T * int32 -> T T... for {_NUMBERS}",
        Allocations(views="i2"),
        OPTIONS["SplitV"],
        constants=(2,),
        checks=(shapes.check_split,),
        access=MOVES_BYTES,
    ),
    "PAD": _pad("AddPad"),
    "PADV2": _pad("AddPadV2"),
    "MIRROR_PAD": Kernel(
        "AddMirrorPad",
        "T int32|int64 -> T for float32 int8",
        Allocations(20, scratch=lambda node, target: [4 * node.input(0).rank] * 2),
        OPTIONS["MirrorPadding"],
        checks=(shapes.check_pad,),
        access=MOVES_BYTES,
    ),
    "TRANSPOSE": Kernel(
        "AddTranspose",
        "T int32 -> T for float32 int8 int16",
        constants=(1,),
        checks=(max_rank(5), shapes.check_transpose),
        access=MOVES_BYTES,
    ),
    "SLICE": Kernel(
        "AddSlice",
        f"T int32 int32 -> T for {_NUMBERS} bool; T int64 int64 -> T for {_NUMBERS} bool",
        checks=(max_rank(5), shapes.check_slice),
        access=MOVES_BYTES,
    ),
    "STRIDED_SLICE": Kernel(
        "AddStridedSlice",
        f"T int32 int32 int32 -> T for {_NUMBERS} bool",
        Allocations(84),
        OPTIONS["StridedSlice"],
        constants=(1, 2, 3),
        checks=(max_rank(4), shapes.check_strided_slice),
        access=MOVES_BYTES,
    ),
    "DYNAMIC_UPDATE_SLICE": Kernel(
        "AddDynamicUpdateSlice",
        f"T T int32|int64 -> T for {_NUMBERS}",
        checks=(max_rank(6), same_shape, shapes.check_update_slice),
    ),
    "REVERSE_V2": Kernel(
        "AddReverseV2",
        f"T int32 -> T for {_NUMBERS} uint8 int64 bool",
        checks=(max_rank(6), same_shape, shapes.check_reverse),
        access=MOVES_BYTES,
    ),
    "RESIZE_BILINEAR": _resize("AddResizeBilinear", "float32 int8"),
    "RESIZE_NEAREST_NEIGHBOR": _resize("AddResizeNearestNeighbor", "float32 int8 int16")._replace(
        access=MOVES_BYTES
    ),
    "SPACE_TO_BATCH_ND": Kernel(
        "AddSpaceToBatchNd",
        "T int32 int32 -> T for float32 int8",
        Allocations(4, "i0 o0"),
        checks=(shapes.check_space_batch, shapes.check_batch_padding),
    ),
    "BATCH_TO_SPACE_ND": Kernel(
        "AddBatchToSpaceNd",
        "T int32 int32 -> T for float32 int8",
        _DATA_ONLY,
        checks=(shapes.check_space_batch,),
        access=MOVES_BYTES,
    ),
    "SPACE_TO_DEPTH": Kernel(
        "AddSpaceToDepth",
        "T -> T for float32 int8",
        options=OPTIONS["SpaceToDepth"],
        reshape=shapes.space_to_depth,
        access=MOVES_BYTES,
    ),
    "DEPTH_TO_SPACE": Kernel(
        "AddDepthToSpace",
        "T -> T for float32 int8",
        options=OPTIONS["DepthToSpace"],
        reshape=shapes.depth_to_space,
        access=MOVES_BYTES,
    ),
    "GATHER": Kernel(
        "AddGather",
        "T int32 -> T for float32 int8",
        options=OPTIONS["Gather"],
        reshape=shapes.gathered,
        access=MOVES_BYTES,
    ),
    "GATHER_ND": Kernel(
        "AddGatherNd", "T int32 -> T for float32 int8", reshape=shapes.gathered_nd, access=MOVES_BYTES
    ),
    "EMBEDDING_LOOKUP": Kernel(
        "AddEmbeddingLookup",
        "int32 float32|int8 -> float32; int32 int8 -> int8",
        Allocations(persistent=lambda node, target: [8]),
        reshape=shapes.looked_up,
    ),
    "FILL": Kernel(
        "AddFill",
        "int8|int16|int32|int64 T -> T for float32 int8 int32",
        constants=(0,),
        checks=(shapes.check_fill,),
    ),
    "BROADCAST_TO": Kernel(
        "AddBroadcastTo",
        f"T int32|int64 -> T for {_ANY}",
        constants=(1,),
        checks=(max_rank(5), shapes.check_broadcast_to),
        access=MOVES_BYTES,
    ),
    "BROADCAST_ARGS": Kernel(
        "AddBroadcastArgs", "T T -> T for int32 int64", checks=(shapes.check_broadcast_args,)
    ),
    "SHAPE": Kernel(
        "AddShape",
        "* -> int32",
        NO_PREPARE,
        OPTIONS["Shape"],
        checks=(shapes.check_shape,),
        access=MOVES_BYTES,
    ),
}
