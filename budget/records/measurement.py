"""What a run on the emulated core found."""

import math

from msgspec import Struct

from budget.cores import CORES

Comparison = str  # "same", "different", "unspecialised"; or "own" for a firmware's, with no comparison
Place = str  # of an arena: "static", "heap", "stack", "fixed", "read-only" or "unknown"
PLACES: dict[Place, str] = {
    "static": "in static memory",
    "heap": "on the heap",
    "stack": "on a stack",
    "fixed": "at an address outside the link",
    "read-only": "in a section that is not writable",
    "unknown": "at an address that is settled at run time",
}
RUN_UNITS = {"instructions": "", "time": "us", "stack": "B"}  # the figures of an inference
_ANY_CORE = (1.0, 2.0)  # the cycles that are allowed for an instruction, where none were published


class NodeRun(Struct, frozen=True):
    """One node's part in an inference. A control op's figures leave out the nodes that it calls."""

    subgraph: int
    node: int
    op: str
    calls: int
    instructions: int  # over all calls
    macs: int | None = None  # multiply-accumulates, over all calls; None for an op that is not made of them


class Overrun(Struct, frozen=True):
    """Writes by one node to one place that is not its own."""

    node: str
    function: str  # which made the first of them
    into: str
    start: int  # of the bytes written, from the start of the arena
    end: int
    after: str  # the node's own buffer that ends nearest below them, if any
    harmful: bool  # False where nothing lives there during this node

    def __str__(self) -> str:
        beyond = f" beyond {self.after}," if self.after else ""
        function = f", in {self.function}" if self.function else ""
        where = f"bytes {self.start:,} to {self.end:,} of the arena{function}"
        return f"{self.node} writes{beyond} into {self.into} ({where})."


class Inference(Struct, frozen=True):
    """What one call of Invoke took, and what went wrong in it."""

    # The deeper of the two resolvers'. Firmware gets the general kernels if it has a resolver of its own, or
    # compiles the generated one without -DCMSIS_NN.
    stack: int
    instructions: int
    nodes: tuple[NodeRun, ...]
    overruns: tuple[Overrun, ...]
    resolver: Comparison  # the outputs of the generated resolver, against those of the general kernels
    differing: tuple[str, ...] = ()  # the outputs that differ, or how the general kernels failed
    generated_stack: int | None = None  # with the generated resolver, where that is not the general one
    # The first node whose output an overlapping plan changes, if any. None if no plan was compared.
    spoiled: tuple[str, ...] | None = None
    watched: bool = True  # if not, a firmware's nodes could not be told apart, so no overrun would be seen


class Measurement(Struct, frozen=True):
    """The arena and the stack that one model took on the emulated core, in bytes."""

    core: str
    head: int
    tail: int
    minimum: int
    kernel_bytes: int  # what Init and Prepare took of the tail; 0 for a firmware, where that is not seen
    resource_variables: int
    allocate_stack: int
    inference: Inference | None = None  # None where only the arena was measured
    overwrites_below: bool = False  # with 16 B less, TFLM reports success, but its tail overlaps temporaries
    cmsis_nn: bool = False  # CMSIS-NN's functions were linked
    computed: int | None = None  # the computed minimum, where there is one
    estimated_seconds: float | None = None  # at the board's clock, and one cycle for each instruction
    fingerprint: str = ""  # of the model and the settings
    library: str = ""  # a digest of the library and of the user's own kernels

    @property
    def stack(self) -> int:
        """The most bytes of stack that AllocateTensors took, or Invoke if it was run."""
        return max(self.allocate_stack, self.inference.stack if self.inference else 0)

    @property
    def cycles(self) -> tuple[float, float]:
        """The fewest and the most cycles that an instruction is taken to need on its core."""
        return (CORES[self.core].cycles if self.core in CORES else None) or _ANY_CORE

    @property
    def figures(self) -> dict[str, int]:
        """What an inference takes, by the keys of `RUN_UNITS`. The time is the slower end of the estimate."""
        if self.inference is None:
            return {}
        figures = {"instructions": self.inference.instructions, "stack": self.stack}
        if self.estimated_seconds is not None:
            figures["time"] = math.ceil(1e6 * self.estimated_seconds * max(self.cycles))
        return figures


class Stack(Struct, frozen=True):
    """The stack that a model's inference runs on, and what it has to hold, in bytes."""

    name: str  # in words: "the main stack"
    usable: int | None  # None where its lower end is not known
    peak: int  # of the whole thread, with the callers of TFLM
    interrupt: int = 0  # the frame that the core pushes, with its alignment
    scheduler: int = 0  # what a switch of threads adds, with the RTOS's check for an overflow
    handlers: int = 0  # an estimate of the deepest interrupt handler, where those run on this stack
    at_most: bool = False  # Invoke's part of `peak` is a bound, from the functions' prologues

    @property
    def need(self) -> int:
        """The least usable size that is certain to be needed, if the peak is exact."""
        return self.peak + self.interrupt + self.scheduler


class Startup(Struct, frozen=True):
    """How a finished firmware sets a model up, and what its own TFLM made of that."""

    core: str
    followed: bool  # the resolver, the allocator and the arena are the firmware's, and not supplied
    entry: str = ""  # the function in which the run started
    arena: str = ""  # the array's name
    place: Place = "unknown"
    size: int | None = None  # that TFLM is told
    misalignment: int = 0  # the bytes before the arena's first multiple of 16
    room: int | None = None  # from the arena's start to the end of its array
    is_split: bool = False
    shared_with: tuple[str, ...] = ()  # the other models on its allocator
    allocates: bool | None = None  # in the arena as it is; None where that is not known
    missing_ops: tuple[str, ...] = ()
    log: tuple[str, ...] = ()  # TFLM's, if something failed
    invoke_stopped: str = ""  # why Invoke did not run to its end
    stand_ins: tuple[str, ...] = ()  # routines that the host ran: stack and instructions leave them out
    fingerprint: str = ""  # of the firmware, the models and what was asked for
    booted: bool = False  # the firmware was started from its reset vector
    invoked: bool = False  # its first Invoke ran to the end
    left_out: tuple[str, ...] = ()  # the calls that got stuck without the board, and were skipped
    address: int | None = None  # of the arena, where a boot showed it
    in_psram: bool = False  # the arena is from the heap in an ESP32's external RAM
    stack: Stack | None = None
