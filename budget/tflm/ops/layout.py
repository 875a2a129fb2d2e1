"""Ops that move data without computing on it."""

from budget.tflm.checks import int8_keeps_quantization, max_rank, no_activation, same_shape, symmetric_int16
from budget.tflm.kernel import NO_PREPARE, ONE_ENUM, Kernel, Memory, Options, Specialised, specialised
from budget.tflm.ops import layout_shapes as shapes
from budget.tflm.ops import miscomputed

_DATA_ONLY = Memory(views="i0 o0")
_NUMBERS = "float32 int8 int16 int32"
_ANY = f"{_NUMBERS} int64 uint8 uint16 uint32 uint64 bool float16 bfloat16 float64 complex64 complex128"


def _pad(method: str, registrations: Specialised | None = None) -> Kernel:
    return Kernel(
        method,
        f"T int32 T? -> T for {_NUMBERS}",
        Memory(56),
        constants=(1,),
        checks=(max_rank(5), shapes.check_pad, shapes.check_pad_value),
        cmsis_nn_checks=(max_rank(4, only="int8"),),
        specialised=registrations,
    )


def _resize(method: str, types: str) -> Kernel:
    signature = f"T int32 -> T for {types}"
    return Kernel(method, signature, options=Options(2, 1), constants=(1,), checks=(shapes.check_resize,))


KERNELS = {
    "RESHAPE": Kernel(
        "AddReshape",
        f"T *? -> T for {_ANY}",
        _DATA_ONLY,
        Options(36),
        checks=(shapes.check_new_shape,),
        reshape=shapes.reshaped,
    ),
    "SQUEEZE": Kernel(
        "AddSqueeze",
        f"T -> T for {_ANY}",
        options=Options(36),
        checks=(max_rank(8), shapes.check_new_shape, shapes.check_squeeze),
    ),
    "EXPAND_DIMS": Kernel(
        "AddExpandDims",
        "T int32 -> T for float32 int8 int16",
        constants=(1,),
        checks=(shapes.check_expand_dims,),
    ),
    "CONCATENATION": Kernel(
        "AddConcatenation",
        f"T T... -> T for {_NUMBERS} int64 bool",
        Memory(24, "all i0"),
        Options(8),
        checks=(
            max_rank(6),
            shapes.check_concatenation,
            no_activation,
            int8_keeps_quantization,
            symmetric_int16,
        ),
    ),
    "PACK": Kernel(
        "AddPack", f"T T... -> T for {_NUMBERS} int64", NO_PREPARE, Options(8), checks=(shapes.check_pack,)
    ),
    "UNPACK": Kernel(
        "AddUnpack", f"T -> T T... for {_NUMBERS}", NO_PREPARE, Options(8), checks=(shapes.check_unpack,)
    ),
    "SPLIT": Kernel(
        "AddSplit",
        f"int32 T -> T T... for {_NUMBERS}",
        Memory(views="i0"),
        Options(4),
        constants=(0,),
        checks=(shapes.check_split,),
    ),
    "SPLIT_V": Kernel(
        "AddSplitV",
        f"T * int32 -> T T... for {_NUMBERS}",
        Memory(views="i2"),
        Options(4),
        constants=(2,),
        checks=(shapes.check_split,),
    ),
    "PAD": _pad("AddPad", specialised("PAD", "pad", "INT8")),
    "PADV2": _pad("AddPadV2"),
    "MIRROR_PAD": Kernel(
        "AddMirrorPad",
        "T int32|int64 -> T for float32 int8",
        Memory(20, scratch=lambda node, target: [4 * node.input(0).rank] * 2),
        ONE_ENUM,
        checks=(shapes.check_pad,),
    ),
    "TRANSPOSE": Kernel(
        "AddTranspose",
        "T int32 -> T for float32 int8 int16",
        constants=(1,),
        checks=(max_rank(5), shapes.check_transpose),
        cmsis_nn_checks=(max_rank(4, only="int8"), miscomputed.check_identity_transpose),
        specialised=specialised("TRANSPOSE", "transpose", "INT8"),
    ),
    "SLICE": Kernel(
        "AddSlice",
        f"T int32 int32 -> T for {_NUMBERS} bool; T int64 int64 -> T for {_NUMBERS} bool",
        checks=(max_rank(5), shapes.check_slice),
    ),
    "STRIDED_SLICE": Kernel(
        "AddStridedSlice",
        f"T int32 int32 int32 -> T for {_NUMBERS} bool",
        Memory(84),
        Options(24),
        constants=(1, 2, 3),
        checks=(max_rank(4), shapes.check_strided_slice),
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
    ),
    "RESIZE_BILINEAR": _resize("AddResizeBilinear", "float32 int8"),
    "RESIZE_NEAREST_NEIGHBOR": _resize("AddResizeNearestNeighbor", "float32 int8 int16"),
    "SPACE_TO_BATCH_ND": Kernel(
        "AddSpaceToBatchNd",
        "T int32 int32 -> T for float32 int8",
        Memory(4, "i0 o0"),
        checks=(shapes.check_space_batch,),
    ),
    "BATCH_TO_SPACE_ND": Kernel(
        "AddBatchToSpaceNd",
        "T int32 int32 -> T for float32 int8",
        _DATA_ONLY,
        checks=(shapes.check_space_batch,),
    ),
    "SPACE_TO_DEPTH": Kernel(
        "AddSpaceToDepth", "T -> T for float32 int8", options=Options(4), reshape=shapes.space_to_depth
    ),
    "DEPTH_TO_SPACE": Kernel(
        "AddDepthToSpace", "T -> T for float32 int8", options=Options(4), reshape=shapes.depth_to_space
    ),
    "GATHER": Kernel(
        "AddGather", "T int32 -> T for float32 int8", options=Options(8), reshape=shapes.gathered
    ),
    "GATHER_ND": Kernel("AddGatherNd", "T int32 -> T for float32 int8", reshape=shapes.gathered_nd),
    "EMBEDDING_LOOKUP": Kernel(
        "AddEmbeddingLookup",
        "int32 float32|int8 -> float32; int32 int8 -> int8",
        Memory(persistent=lambda node, target: [8]),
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
    ),
    "BROADCAST_ARGS": Kernel(
        "AddBroadcastArgs", "T T -> T for int32 int64", checks=(shapes.check_broadcast_args,)
    ),
    "SHAPE": Kernel("AddShape", "* -> int32", NO_PREPARE, ONE_ENUM, checks=(shapes.check_shape,)),
}
