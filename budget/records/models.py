"""A model, its arena and what lies in it, and what shrinking saved."""

from itertools import accumulate
from typing import Literal

from msgspec import Struct

from budget.records.layers import LayerRow
from budget.records.link import Source
from budget.records.measurement import Measurement, Startup
from budget.records.occupancy import occupied_bytes

Area = Literal["before", "head", "spare", "tail", "after"]


class PartRow(Struct, frozen=True):
    """One of the two arrays of a split arena."""

    minimum: int
    size: int
    linked: int | None = None


class TensorRow(Struct, frozen=True):
    """An input or an output of a model."""

    name: str
    type: str
    shape: tuple[int, ...]
    bytes: int
    scale: float | None = None  # None, as is the zero point, unless it is quantised
    zero_point: int | None = None

    def __str__(self) -> str:
        text = f"{self.type} [{','.join(map(str, self.shape))}]"
        return text if self.scale is None else f"{text}, scale {self.scale}, zero point {self.zero_point}"


class ArenaRow(Struct, frozen=True):
    """The sizes of a model's arena in bytes, and where they came from."""

    head: int
    tail: int
    used: int
    minimum: int
    size: int  # what the generated header declares
    source: Source  # "declared" if any op's memory is the user's figure
    fixed: bool = False  # the size is the user's own, not the minimum with a margin
    phase: str = ""  # the moment that sets the minimum
    reason: str = ""
    resource_variables: int = 0
    declared: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    linked: int | None = None  # the size of the buffer that the map holds for it
    group: str | None = None  # whose arena this is, if it is shared: count it once for all its models
    fast_scratch: int | None = None  # what the Ethos-U needs, if its driver is given fast memory
    at_most: bool = False  # the figures are an upper bound: the build does not show all of its TFLM
    persistent: PartRow | None = None  # if it is split. The figures above are then of both parts together
    non_persistent: PartRow | None = None
    one_at_a_time: bool = False  # the models of `group` replace each other, and `used` is this one's alone


class Placement(Struct, frozen=True):
    """A buffer that is live from step `first` to step `last`, inclusive."""

    name: str
    kind: str  # "tensor" or "scratch"
    offset: int
    size: int
    first: int
    last: int


class ArenaLayout(Struct, frozen=True):
    """The place and the lifetime of each buffer in the head, for drawing the arena."""

    steps: tuple[str, ...]  # the op that starts at each step; empty at the start of a subgraph
    buffers: tuple[Placement, ...]
    numbers: tuple[str, ...] = ()  # of the layer that starts at each step: "3", or "1:3" in a subgraph

    def title(self, step: int) -> str:
        """Return the name of a step: that of its layer, as "3 CONV_2D", or else "input" or "subgraph"."""
        number = self.numbers[step] if step < len(self.numbers) else ""
        return f"{number} {self.steps[step]}".strip() or ("subgraph" if step else "input")

    def live(self) -> list[int]:
        """Return the bytes that are occupied at each step."""
        changes = occupied_bytes(self.buffers)
        steps = range(-1, len(self.steps))  # what is read and never written is live before the first
        return list(accumulate(steps, lambda last, step: changes.get(step, last), initial=0))[2:]


class Buffer(Struct, frozen=True):
    """A tensor or scratch buffer in the head. It is live from step `first` to step `last`, inclusive."""

    name: str
    kind: Literal["tensor", "scratch"]
    subgraph: int
    index: int  # of the tensor, or of the node that asked for the scratch
    size: int  # before rounding to 16
    first: int
    last: int
    offset: int = -1


class StepUse(Struct, frozen=True):
    """The bytes of the head that are live while one node runs."""

    step: int  # on the clock of the buffers' lifetimes
    subgraph: int
    node: int
    op: str
    live: int  # each buffer rounded up to 16. A byte that buffers share counts once


class TailUse(Struct, frozen=True):
    """The bytes that one kind of allocation takes in the tail."""

    kind: str
    allocations: int
    bytes: int  # with the padding that they cause


class ArenaPlan(Struct, frozen=True):
    """What sets an arena's size: the head's buffers, their peak, and the tail's allocations."""

    buffers: tuple[Buffer, ...]
    steps: tuple[StepUse, ...]
    peak: StepUse | None  # None if no node runs when the most bytes are live
    peak_buffers: tuple[Buffer, ...]  # largest first
    lower_bound: int  # the most bytes that are live at once
    gap: int  # the head less that
    tail: tuple[TailUse, ...]


class Occupant(Struct, frozen=True):
    """What an address in the head holds while one node runs."""

    step: int
    subgraph: int
    node: int
    op: str
    buffer: Buffer | None = None
    role: Literal["input", "output", "scratch", "kept", "free"] = "free"  # "kept": for some later node
    byte: int | None = None  # within the buffer; at or above its size, this is its padding


class Location(Struct, frozen=True):
    """Where an address lies in an arena, or beside it, and what lives there."""

    address: int
    base: int  # of the array, which TFLM rounds up to 16
    size: int
    offset: int  # from the rounded base
    area: Area
    what: str
    occupants: tuple[Occupant, ...] = ()  # for the head only


class ModelRow(Struct, frozen=True):
    """One model, with whatever the command found out about it."""

    name: str
    bytes: int
    ops: tuple[str, ...]
    arena: ArenaRow | None = None
    layout: ArenaLayout | None = None
    measurement: Measurement | None = None
    explanation: ArenaPlan | None = None
    location: Location | None = None  # of the address that was asked about
    startup: Startup | None = None  # in a run of the finished firmware
    inputs: tuple[TensorRow, ...] | None = None  # None in a report of the first release, as are the outputs
    outputs: tuple[TensorRow, ...] | None = None
    reserved_ops: tuple[str, ...] = ()
    linked: bool = True  # if not, the firmware loads it from elsewhere
    layers: tuple[LayerRow, ...] | None = None  # one for each node. None where the command does not list them
    baked: bool = False  # `bytes` and the layers' Flash are then those of its baked constants
    array: str = ""  # the symbol of its array in the link, if that was found

    @property
    def structure(self) -> int:
        """The bytes that are no layer's constants: the graph, its names and quantisation, and padding."""
        return self.bytes - sum(layer.flash for layer in self.layers or ())

    @property
    def run_figures(self) -> dict[str, int]:
        """What its run shows, by the keys of `RUN_UNITS`. It is empty unless a whole inference was seen."""
        is_partial = self.startup and self.startup.stand_ins
        return self.measurement.figures if self.measurement and not is_partial else {}


class StepRow(Struct, frozen=True):
    """The model after one step of shrinking. The arena's figures are None where they cannot be computed."""

    name: str
    bytes: int
    head: int | None = None
    minimum: int | None = None


class ShrinkRow(Struct, frozen=True):
    """What each step of shrinking left, and whether the head reached its lower bound."""

    steps: tuple[StepRow, ...]  # the first is the original, and the last is the result
    lower_bound: int | None = None  # of the head
    reached: bool | None = None
