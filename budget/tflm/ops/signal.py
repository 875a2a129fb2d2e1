"""The Signal library's custom ops."""

import math
from collections.abc import Callable

from budget.model.graph import Node
from budget.model.options import custom_integers
from budget.target import Target, round_up
from budget.tflm.abi import ELEMENT_SIZES
from budget.tflm.checks import expect_rank
from budget.tflm.kernel import OPAQUE, Allocations, Check, Kernel, Sizes, nothing, require, with_pointers

_FIX = "Export the model again."
_TYPE_CODES = {"float32": 0, "int32": 2, "int16": 7}  # in the schema


def _option(node: Node, position: int, name: str, least: int = 1) -> int:
    """Return an integer option, and refuse one that is missing or below `least`.

    The kernels find an option by its position among the sorted keys, not by its name.
    """
    values = list(custom_integers(node).values())
    require(position < len(values) and values[position] >= least, f"its options give no valid {name}", _FIX)
    return values[position]


def _ring(samples: int, target: Target) -> int:
    """Return the bytes of a circular buffer, which holds each int16 twice."""
    return with_pointers(24, 4)(target) + 4 * samples


def _rings(node: Node, samples: int, target: Target) -> list[int]:
    rows = math.prod(node.input(0).shape[:-1])
    return [target.pointer * rows] * 2 + [_ring(samples, target)] * rows


def _delay(node: Node, target: Target) -> list[int]:
    return _rings(node, node.input(0).shape[-1] + _option(node, 0, "delay_length", 0), target)


def _framer(node: Node, target: Target) -> list[int]:
    return _rings(node, round_up(_option(node, 0, "frame_size"), _option(node, 1, "frame_step")), target)


def _check_frames(node: Node) -> None:
    length, step = node.input(0).shape[-1], _option(node, 1, "frame_step")
    require(length % step == 0, f"{node.input(0)} has {length} samples, not whole steps of {step}", _FIX)


def _stacker(node: Node, target: Target) -> list[int]:
    frames = _option(node, 1, "stacker_left_context", 0) + _option(node, 2, "stacker_right_context", 0) + 1
    return [_ring(_option(node, 0, "num_channels") * frames, target)]


def _overlaps(node: Node, target: Target) -> list[int]:
    data = node.input(0)
    rows = math.prod(data.shape[:-2])
    return [target.pointer * rows, *[ELEMENT_SIZES[data.type] * data.shape[-1]] * rows]


def _fft_length(node: Node) -> int:
    length = _option(node, 1, "fft_length", 2)
    require(length % 2 == 0, f"its fft_length, {length}, is odd", _FIX)
    return length


def _fft_state(node: Node, target: Target) -> list[int]:
    """Return the size of an FFT's state: kissfft's two records, its twiddle factors and its work area.

    The last two are in complex numbers.
    """
    half, kind = _fft_length(node) // 2, node.output.type
    spare = 8 if node.op == "SignalIrfft" and kind == "float32" else 0
    return [with_pointers(276, 3)(target) + 2 * ELEMENT_SIZES[kind] * (half + half * 3 // 2) + spare]


def _fft_scratch(node: Node, target: Target) -> list[int]:
    return [_fft_length(node) * ELEMENT_SIZES[node.output.type]]


def _check_fft_input(node: Node) -> None:
    length = _fft_length(node)
    require(node.input(0).shape[-1] <= length, f"{node.input(0)} is longer than its FFT, {length}", _FIX)


def _check_type_option(node: Node) -> None:
    kind = node.output.type
    require(custom_integers(node).get("T", 0) == _TYPE_CODES[kind], f"its option T is not {kind}", _FIX)


def _ranks(*ranks: int) -> Check:
    """Return a check that the inputs, and then the outputs, have these ranks."""

    def check(node: Node) -> None:
        for tensor, rank in zip(node.operands + node.outputs, ranks, strict=True):
            expect_rank(tensor, rank)

    return check


def _rank_grows_by(more: int) -> Check:
    def check(node: Node) -> None:
        expect_rank(node.input(0), max(1, 1 - more), 6)
        expect_rank(node.output, node.input(0).rank + more)

    return check


def _kernel(
    method: str,
    signature: str,
    data: int | Callable[[Target], int],
    *checks: Check,
    state: Sizes = nothing,
    persistent: Sizes = nothing,
    scratch: Sizes = nothing,
) -> Kernel:
    memory = Allocations(data, persistent=persistent, scratch=scratch, state=state)
    # Several keep state, and several leave part of their output unwritten.
    return Kernel(method, signature, memory, checks=checks, access=OPAQUE)


def _per_channel(position: int, size: Callable[[int], int]) -> Sizes:
    return lambda node, target: [size(_option(node, position, "num_channels"))]


_FFT, _SAME_RANK = "T -> T for float32 int16 int32", _rank_grows_by(0)

KERNELS = {
    "SignalWindow": _kernel("AddWindow", "int16 int16 -> int16", 8, _SAME_RANK),
    "SignalEnergy": _kernel("AddEnergy", "int16 -> uint32", 8, _ranks(1, 1)),
    "SignalFftAutoScale": _kernel("AddFftAutoScale", "int16 -> int16 int32", 0, _ranks(1, 1, 0)),
    "SignalFilterBank": _kernel(
        "AddFilterBank",
        "uint32 int16 int16 int16 int16 int16 -> uint64",
        with_pointers(36, 6, padding=4),
        _ranks(*[1] * 7),
        state=_per_channel(0, lambda channels: 8 * (channels + 1)),
    ),
    "SignalFilterBankLog": _kernel("AddFilterBankLog", "uint32 -> int16", 8, _ranks(1, 1)),
    "SignalFilterBankSpectralSubtraction": _kernel(
        "AddFilterBankSpectralSubtraction",
        "uint32 -> uint32 uint32",
        with_pointers(44, 2, padding=4),
        _ranks(1, 1, 1),
        state=_per_channel(4, lambda channels: 4 * channels),
    ),
    "SignalFilterBankSquareRoot": _kernel(
        "AddFilterBankSquareRoot", "uint64 int32 -> uint32", 0, _ranks(1, 0, 1)
    ),
    "SignalPCAN": _kernel("AddPCAN", "uint32 uint32 int16 -> uint32", 4, _ranks(1, 1, 1, 1)),
    "SignalRfft": _kernel(
        "AddRfft",
        _FFT,
        with_pointers(32, 2, padding=8),
        _SAME_RANK,
        _check_type_option,
        _check_fft_input,
        state=_fft_state,
        scratch=_fft_scratch,
    ),
    "SignalIrfft": _kernel(
        "AddIrfft", _FFT, with_pointers(24, 1, padding=4), _SAME_RANK, _check_type_option, state=_fft_state
    ),
    "SignalDelay": _kernel(
        "AddDelay", "int16 -> int16", with_pointers(20, 2, padding=4), _SAME_RANK, persistent=_delay
    ),
    "SignalFramer": _kernel(
        "AddFramer",
        "int16 -> int16 bool",
        with_pointers(28, 2, padding=4),
        _rank_grows_by(1),
        _check_frames,
        persistent=_framer,
    ),
    "SignalStacker": _kernel(
        "AddStacker", "int16 -> int16 bool", with_pointers(36, 4, padding=4), _ranks(1, 1, 0), state=_stacker
    ),
    "SignalOverlapAdd": _kernel(
        "AddOverlapAdd",
        "T -> T for float32 int16",
        with_pointers(24, 1, padding=4),
        _rank_grows_by(-1),
        _check_type_option,
        persistent=_overlaps,
    ),
}
