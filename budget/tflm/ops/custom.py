"""The custom ops that ship with TFLM and belong to no family."""

from budget.model.graph import Node
from budget.model.options import custom_integers
from budget.target import Target
from budget.tflm.checks import expect_rank, expect_shape
from budget.tflm.kernel import OPAQUE, Access, Allocations, Kernel, require, with_pointers

# The state of each way of decoding: look-up table, Huffman and pruning.
_DECODERS = {0: with_pointers(36, 9), 1: with_pointers(28, 7), 2: with_pointers(40, 10)}


def _detection_option(node: Node, name: str) -> int:
    value = custom_integers(node).get(name, 0)
    require(value > 0, f"its options give no positive {name}", "Export the model again.")
    return value


def _check_detection(node: Node) -> None:
    boxes, scores, anchors = node.operands
    expect_rank(boxes, 3)
    expect_rank(scores, 3)
    count, classes = boxes.shape[1], _detection_option(node, "num_classes")
    expect_shape(boxes, (1, count, max(4, boxes.shape[2])), exact=True)
    expect_shape(scores, (1, count, classes + (scores.shape[2] > classes)), exact=True)
    expect_shape(anchors, (count, 4), exact=True)
    most = _detection_option(node, "max_detections")
    for tensor, needed in zip(node.outputs, (4 * most, most, most, 1), strict=True):
        require(
            tensor.count >= needed,
            f"{tensor} is {list(tensor.shape)}, and the kernel writes up to {needed} values there",
            "Give the four outputs their static shapes: TFLM does not resize them.",
        )


def _detection_scratch(node: Node, target: Target) -> list[int]:
    boxes = node.input(0).shape[1]
    most, classes = _detection_option(node, "max_detections"), _detection_option(node, "num_classes")
    words_per_box = (
        4,
        node.input(1).shape[2],
        1,
        1,
        most,
        most,
        1,
        most,
        max(classes, most),
        min(boxes, most),
    )
    return [boxes, *(4 * boxes * words for words in words_per_box)]


def _check_circular_buffer(node: Node) -> None:
    expect_rank(node.output, 4)
    batch, _, width, depth = node.output.shape
    expect_shape(node.input(0), (batch, 1, width, depth), exact=True)


def _check_decode(node: Node) -> None:
    fix = "Compress the model again."
    is_paired = node.outputs and len(node.inputs) == len(node.operands) == 2 * len(node.outputs)
    require(is_paired, "it needs two inputs for each output", fix)
    for tensor in node.operands:
        require(tensor.is_constant, f"{tensor} is not constant, as TFLM's kernel requires", fix)
    for tensor in node.operands[1::2]:
        header = bytes((tensor.data or b"")[:2])
        is_known = header[1:] == b"\1" and header[0] in _DECODERS
        require(is_known, f"{tensor} names a way of decoding that TFLM does not have", fix)


def _decoders(node: Node, target: Target) -> list[int]:
    states = (_DECODERS[bytes(tensor.data or b"")[0]](target) for tensor in node.operands[1::2])
    return [target.pointer * len(node.outputs), *states]


def _check_classifier(node: Node) -> None:
    scores, targets, thresholds = node.operands
    expect_rank(scores, 1)
    expect_rank(targets, 1)
    for tensor in (thresholds, *node.outputs):
        expect_shape(tensor, targets.shape, exact=True)
    for index in targets.integers() or ():
        require(0 <= index < scores.count, f"{targets} names a class that {scores} lacks", "Correct it.")


KERNELS = {
    "BasicClassifier": Kernel(
        "AddBasicClassifier", "int32 int32 int32 -> bool int32", checks=(_check_classifier,)
    ),
    "CIRCULAR_BUFFER": Kernel(
        "AddCircularBuffer",
        "int8 -> int8",
        Allocations(8),
        checks=(_check_circular_buffer,),
        access=Access(is_stateful=True, keeps_output=True),
    ),
    "TFLite_Detection_PostProcess": Kernel(
        "AddDetectionPostprocess",
        "T T T -> T T T T for float32",
        Allocations(112, "i0 i1 i2", scratch=_detection_scratch),
        checks=(_check_detection,),
    ),
    "TFLM_DECODE": Kernel(
        "AddDecode",
        "*?... -> *...",
        Allocations(persistent=_decoders),
        checks=(_check_decode,),
        access=OPAQUE,
    ),
}
