"""The C structures that TFLM parses an op's options into, and their sizes on any target."""

from typing import NamedTuple

from budget.target import Target, round_up


class Options(NamedTuple):
    """One structure of TFLM's builtin_op_data.h."""

    name: str
    # A word for each member: b is a bool, e an enum, i an int or a float, p a pointer, and ii an array.
    members: str

    def layout(self, target: Target) -> tuple[int, int]:
        """Return the structure's size and its alignment in bytes, by the rules of C."""
        sizes = {"b": 1, "e": 1 if target.short_enums else 4, "i": 4, "p": target.pointer}
        end = alignment = 0
        for size in (sizes[letter] for letter in self.members.replace(" ", "")):
            end, alignment = round_up(end, size) + size, max(alignment, size)
        return round_up(end, alignment), alignment


# As the newest release has them, by the middle of their names: TfLiteConvParams.
_MEMBERS = {
    "Add": "e b",
    "ArgMax": "e",
    "ArgMin": "e",
    "BatchMatMul": "b b b",
    "CallOnce": "i",
    "Cast": "e e",
    "Concatenation": "i e",
    "Conv": "e i i e i i e",
    "Cumsum": "b b",
    "DepthToSpace": "i",
    "DepthwiseConv": "e i i i e i i",
    "Div": "e",
    "FullyConnected": "e e b b e p i",
    "Gather": "i i",
    "If": "i i",
    "L2Norm": "e",
    "LeakyRelu": "i",
    "MirrorPadding": "e",
    "Mul": "e",
    "Pack": "i i",
    "Pool": "e i i i i e iiii",
    "Reducer": "b",
    "Reshape": "iiiiiiii i",
    "ResizeBilinear": "b b",
    "ResizeNearestNeighbor": "b b",
    "SVDF": "i e b",
    "Shape": "e",
    "Softmax": "i",
    "SpaceToDepth": "i",
    "Split": "i",
    "SplitV": "i",
    "Squeeze": "iiiiiiii i",
    "StridedSlice": "i i i i i b",
    "Sub": "e b",
    "TransposeConv": "e i i e e",
    "UnidirectionalSequenceLSTM": "e i i b b b",
    "Unpack": "i i",
    "VarHandle": "p p",
    "While": "i i",
}
OPTIONS = {middle: Options(f"TfLite{middle}Params", members) for middle, members in _MEMBERS.items()}
DENSE_OPTIONS_BEFORE_OCTOBER_2026 = OPTIONS["FullyConnected"]._replace(members="e e b b e")
