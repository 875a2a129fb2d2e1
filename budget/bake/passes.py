"""Changes to recorded calls of CMSIS-NN that save Flash.

They find an argument by the name that the user's header gives it, and apply only to structures of the sizes
that are known here. The self-check compares the result with TFLM's own.
"""

import dataclasses
import struct
from collections.abc import Iterator, Sequence

from budget.bake.layout import Room
from budget.bake.recording import HEAD, Key, Named, Piece, Pointer, Recording, Step, Word, integers, table
from budget.target import round_up
from budget.tflm.backends.cmsis_nn.routines import GENERAL, POINTWISE

PER_CHANNEL, PER_TENSOR = "cmsis_nn_per_channel_quant_params", "cmsis_nn_per_tensor_quant_params"

_DENSE = ("arm_fully_connected_s8", "arm_fully_connected_per_channel_s8")
_SHARED = (
    *("ctx", "quant_params", "input_dims", "input_data", "filter_dims", "filter_data"),
    *("bias_dims", "bias_data", "output_dims", "output_data"),
)
_MOST_CHANNELS = 128  # of all dense layers together. Each gets a multiplier and a shift of its own
_MOST_MACS = 1 / 500  # of those layers, for each instruction of the inference
_FLASH_PER_RAM = 4  # the bytes of Flash that a byte of RAM is worth
_WIDEN_STEP, _WIDEN_CODE = 20, 32  # bytes of Flash


def dense_as_convolution(recording: Recording, room: Room, instructions: int) -> Recording:
    """Send small dense layers through a convolution routine that the model links anyway."""
    every = [step for steps in recording.steps for step in steps]
    dense = [step for step in every if step.routine and step.routine.name in _DENSE]
    hosts = (
        step for name in (POINTWISE, GENERAL) for step in every if step.routine and step.routine.name == name
    )
    host = next(hosts, None)
    if not (dense and host and _is_known_convolution(host) and all(map(_is_plain_dense, dense))):
        return recording
    shapes = [_dense_shape(step) for step in dense]
    is_small = sum(channels for _, _, channels in shapes) <= _MOST_CHANNELS
    if not is_small or sum(n * depth * channels for n, depth, channels in shapes) > _MOST_MACS * instructions:
        return recording
    changed = {id(step): _as_convolution(step, host, room) for step in dense}
    return dataclasses.replace(
        recording, steps=[[changed.get(id(s), s) for s in own] for own in recording.steps]
    )


def _is_known_convolution(step: Step) -> bool:
    assert step.routine
    names = {parameter.name for parameter in step.routine.parameters}
    return (
        names - {"upscale_dims"} == {*_SHARED, "conv_params"} and len(step.piece("conv_params").content) == 40
    )


def _is_plain_dense(step: Step) -> bool:
    """Whether a call has the known arguments, and weights whose zero point is zero."""
    assert step.routine
    if {parameter.name for parameter in step.routine.parameters} != {*_SHARED, "fc_params"}:
        return False
    parameters = integers(step.piece("fc_params"))
    return len(parameters) == 5 and parameters[1] == 0 and max(_dense_shape(step)) < 2**15


def _dense_shape(step: Step) -> tuple[int, int, int]:
    """Return a dense layer's batches, depth and channels."""
    inputs, weights, outputs = (
        integers(step.piece(f"{name}_dims")) for name in ("input", "filter", "output")
    )
    return inputs[0], weights[0], outputs[3]


def _as_convolution(step: Step, host: Step, room: Room) -> Step:
    assert step.routine and step.node and host.routine
    (batches, depth, channels), quantisation = _dense_shape(step), step.argument("quant_params")
    input_offset, _, output_offset, least, most = integers(step.piece("fc_params"))
    if structure_of(step, "quant_params") == PER_TENSOR:
        multiplier, shift = integers(step.piece("quant_params"))
        quantisation = Pointer(table(Pointer(table([value] * channels)) for value in (multiplier, shift)))
    # The general routine widens two columns at a time into its scratch.
    size = 4 * round_up(depth, 4) if host.routine.name == GENERAL else 0
    structures: dict[str, Sequence[Word]] = {
        "ctx": (Pointer(HEAD, room.take(step.node, size)) if size else 0, size),
        "conv_params": (input_offset, output_offset, 1, 1, 0, 0, 1, 1, least, most),
        "input_dims": (batches, 1, 1, depth),
        "filter_dims": (channels, 1, 1, depth),
        "output_dims": (batches, 1, 1, channels),
    }
    own: dict[str, Word] = {name: Pointer(table(words)) for name, words in structures.items()}
    own |= {"quant_params": quantisation, "upscale_dims": 0}
    arguments = tuple(
        own[p.name] if p.name in own else step.argument(p.name) for p in host.routine.parameters
    )
    return step._replace(function=host.function, routine=host.routine, arguments=arguments, recorded=step)


def structure_of(step: Step, name: str) -> str:
    """Return the type of structure that a step's parameter points to. Empty if there is none."""
    parameters = step.routine.parameters if step.routine else ()
    return next((parameter.structure for parameter in parameters if parameter.name == name), "")


def narrow_shifts(recording: Recording, room: Room) -> Recording:
    """Store each channel's shift as a byte, and widen a layer's shifts into scratch just before it runs."""
    layers: dict[Key, Piece] = {}
    for step in (step for steps in recording.steps for step in steps):
        if step.node and (shifts := _shifts(step)):
            layers.setdefault(step.node, shifts)
    ends = {node: round_up(room.find(node, len(p.content)) + len(p.content)) for node, p in layers.items()}

    def gain(head: int) -> int:
        fitting = [piece for node, piece in layers.items() if ends[node] <= head]
        saved = sum(3 * len(content) // 4 for content in {piece.content for piece in fitting})
        return saved - _WIDEN_STEP * len(fitting) - _WIDEN_CODE - _FLASH_PER_RAM * (head - room.head)

    head = max(sorted({room.head, *(end for end in ends.values() if end > room.head)}), key=gain)
    if gain(head) <= 0:
        return recording
    chosen = {node: piece for node, piece in layers.items() if ends[node] <= head}
    return dataclasses.replace(
        recording, steps=[list(_widening(own, chosen, room)) for own in recording.steps]
    )


def _shifts(step: Step) -> Piece | None:
    """Return the constant array of a step's shifts, if they are worth storing as bytes."""
    if structure_of(step, "quant_params") != PER_CHANNEL:
        return None
    word = step.piece("quant_params").pointers.get(4)
    if (
        not (isinstance(word, Pointer) and isinstance(word.target, Piece))
        or word.offset
        or word.target.is_state
    ):
        return None
    values = integers(word.target)
    return (
        word.target
        if 3 * len(values) > _WIDEN_STEP and all(-128 <= value < 128 for value in values)
        else None
    )


def _widening(steps: Sequence[Step], chosen: dict[Key, Piece], room: Room) -> Iterator[Step]:
    scratch: dict[Key, Pointer] = {}
    for step in steps:
        if step.node not in chosen or _shifts(step) is not chosen[step.node]:
            yield step
            continue
        assert step.routine
        if step.node not in scratch:
            values = integers(chosen[step.node])
            scratch[step.node] = Pointer(HEAD, room.take(step.node, 4 * len(values)))
            narrow = Piece(struct.pack(f"{len(values)}b", *values), alignment=1)
            yield Step(Pointer(Named("Widen")), (scratch[step.node], Pointer(narrow), len(values)), step.node)
        arguments = list(step.arguments)
        multipliers = step.piece("quant_params").pointers[0]
        arguments[step.routine.position("quant_params")] = Pointer(table([multipliers, scratch[step.node]]))
        yield step._replace(arguments=tuple(arguments), recorded=step.recorded or step)
