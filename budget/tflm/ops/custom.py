"""The custom ops that ship with TFLM."""

from budget.model import Node
from budget.target import Target
from budget.tflm.checks import expect_rank, expect_shape
from budget.tflm.kernel import Access, Allocations, Kernel, Refusal, require

_ANY_OPERANDS = "*?... -> *..."


def _detection_option(node: Node, name: str) -> int:
    from budget.model.flatbuffer import custom_integer

    value = custom_integer(node, name)
    if value is None or value <= 0:
        raise Refusal(f"its options give no positive {name}", "Export the model again.")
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


def _unknown(method: str) -> Kernel:
    """A kernel whose needs depend on its options or on a library, so the user declares or measures them."""
    return Kernel(method, _ANY_OPERANDS, memory=None)


def _fft(method: str) -> Kernel:
    return Kernel(method, "T -> T for float32 int16 int32", memory=None)


KERNELS = {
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
    "ethos-u": _unknown("AddEthosU"),
    "TFLM_DECODE": _unknown("AddDecode"),
    "SignalDelay": _unknown("AddDelay"),
    "SignalEnergy": _unknown("AddEnergy"),
    "SignalFftAutoScale": _unknown("AddFftAutoScale"),
    "SignalFilterBank": _unknown("AddFilterBank"),
    "SignalFilterBankLog": _unknown("AddFilterBankLog"),
    "SignalFilterBankSpectralSubtraction": _unknown("AddFilterBankSpectralSubtraction"),
    "SignalFilterBankSquareRoot": _unknown("AddFilterBankSquareRoot"),
    "SignalFramer": _unknown("AddFramer"),
    "SignalIrfft": _fft("AddIrfft"),
    "SignalOverlapAdd": _unknown("AddOverlapAdd"),
    "SignalPCAN": _unknown("AddPCAN"),
    "SignalRfft": _fft("AddRfft"),
    "SignalStacker": _unknown("AddStacker"),
    "SignalWindow": _unknown("AddWindow"),
}
