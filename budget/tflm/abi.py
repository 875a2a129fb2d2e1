"""The sizes of TFLM's own structures and tensor types on a 32-bit target."""

from typing import NamedTuple

from budget.model.graph import Tensor

ELEMENT_SIZES = {
    **dict.fromkeys(("int8", "uint8", "bool", "int4"), 1),  # int4 is packed in the model only
    **dict.fromkeys(("int16", "uint16", "float16", "bfloat16"), 2),
    **dict.fromkeys(("float32", "int32", "uint32", "resource"), 4),
    **dict.fromkeys(("float64", "int64", "uint64", "complex64"), 8),
    "complex128": 16,
}


def tensor_bytes(tensor: Tensor) -> int:
    """Return the bytes that a tensor's data takes in the arena, before alignment."""
    return tensor.count * ELEMENT_SIZES[tensor.type]


def int_array_bytes(length: int) -> int:
    """Return the size of a TfLiteIntArray with so many values, which follow their count."""
    return 4 + 4 * length


class Abi(NamedTuple):
    """The sizes of TFLM's structures, in one release and for one target."""

    enum: int  # TfLiteType
    tensor: int  # TfLiteTensor
    node: int  # TfLiteNode
    pointer: int = 4
    eval_tensor: int = 12
    quantization: int = 12  # TfLiteAffineQuantization
    arena_allocator: int = 36
    planner: int = 44
    allocator: int = 36
    option_allocator: int = 8
    subgraph: int = 8
    scratch_request: int = 12
    allocation_info: int = 24
    planner_entry: int = 40  # the greedy planner's working memory per buffer
    resource_variables: int = 12
    resource_variable: int = 20
    split_allocators: tuple[int, int] = (16, 32)  # which take the place of `arena_allocator`

    def view(self, tensor: Tensor) -> tuple[int, ...]:
        """Return the size of each allocation behind one TfLiteTensor. All are pointer-aligned."""
        if tensor.is_quantized:
            return (self.tensor, self.quantization, int_array_bytes(len(tensor.scales)))
        return (self.tensor,)
