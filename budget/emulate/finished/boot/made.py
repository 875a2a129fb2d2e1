"""What a boot has seen of the firmware's arenas, of its interpreters and baked models, and of their calls."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from budget.emulate.faults import Fault
from budget.emulate.finished.boot.stacks import Room
from budget.emulate.finished.held import Held
from budget.emulate.finished.names import BakedCode, Function
from budget.emulate.finished.wanted import Baking
from budget.linkmap.executable import Segment
from budget.records.measurement import Place


@dataclass
class Step:
    """A call of TFLM that is part of setting an arena up, as it is needed to repeat it."""

    function: Function
    arguments: tuple[int, ...]
    made: "Interpreter | None" = None  # the interpreter that it constructs
    result: int = 0


@dataclass
class Arena:
    """Memory that the firmware has handed to TFLM."""

    address: int
    size: int
    place: Place
    room: int | None  # from its start to the end of its array or its block
    is_constant: bool  # its size is a constant of the call
    steps: list[Step] = field(default_factory=list)
    memory: tuple[Segment, ...] = ()  # the RAM, as AllocateTensors was last called
    is_split: bool = False

    @property
    def may_be_shared(self) -> bool:
        """Whether the application has made its allocator, which it may give to several interpreters."""
        return not (self.is_split or self.steps[0].made)


@dataclass
class Call:
    """One call of AllocateTensors or of Invoke."""

    room: Room
    depth: int  # of its callers, in bytes of the stack
    guesses: int  # until it started
    status: int | None = None  # None unless it has returned
    fault: Fault | None = None
    stopped: str = ""  # why the emulator could not run it to its end
    hardware: int | None = None  # a register whose value it was guessed
    log: list[str] = field(default_factory=list)
    work: int = 0  # about how many instructions it took
    hazard: str = ""  # what is wrong with the interpreter as it starts


@dataclass(kw_only=True, eq=False)
class Made(ABC):
    """What runs a model: an interpreter, or a baked model's own code."""

    address: int
    site: int
    builder: int | None
    arena: Arena
    model: Held | BakedCode
    invoke: list[Function]  # empty if the firmware has none
    turn: int  # is higher for whichever has last set its arena up
    allocation: Call | None = None
    invocation: Call | None = None
    has_no_chain: bool = False  # the host called Invoke, and no function on the stack leads there

    @property
    @abstractmethod
    def key(self) -> tuple[object, ...]:
        """A value that is equal if the firmware makes the same one anew."""

    @property
    def written(self) -> list[range]:
        """The addresses that it may write."""
        return [range(self.arena.address, self.arena.address + self.arena.size)]

    @property
    def lasting(self) -> list[range]:
        """The addresses that have to keep their content from one of its calls to the next."""
        return self.written

    @property
    def calls(self) -> list[Call]:
        """Its calls of AllocateTensors and of Invoke, as far as they were made."""
        return [call for call in (self.allocation, self.invocation) if call]

    @property
    def is_allocated(self) -> bool:
        """Whether AllocateTensors has succeeded."""
        return bool(self.allocation and self.allocation.status == 0)

    @property
    def is_answered(self) -> bool:
        """Whether the boot has got far enough to show if its set-up works."""
        return bool(self.allocation)

    def is_overwritten_by(self, other: "Made") -> bool:
        """Whether the other has since set itself up in memory that this one relies on."""
        if other.turn <= self.turn or other.arena is self.arena or not other.is_allocated:
            return False
        return any(max(a.start, b.start) < min(a.stop, b.stop) for a in self.lasting for b in other.written)


@dataclass(kw_only=True, eq=False)
class Interpreter(Made):
    """One of TFLM's interpreters."""

    model: Held
    resolver: int
    vtable: int  # the resolver's first word

    @property
    def key(self) -> tuple[object, ...]:
        """Where it is made, its model and the size of its arena."""
        return self.site, self.model.graph.data, self.arena.size


@dataclass(kw_only=True, eq=False)
class BakedModel(Made):
    """A baked model, with the arguments that its Create was last given."""

    model: BakedCode
    baking: Baking | None
    given: int  # as the model
    guesses: int  # until then
    is_refused: bool = False  # Create has returned false

    @property
    def key(self) -> tuple[object, ...]:
        """Where it is made, and with what."""
        return self.site, self.model.name, self.given, self.arena.address, self.arena.size, self.is_refused

    @property
    def is_answered(self) -> bool:
        """Whether AllocateTensors was called, or Create has refused it."""
        return bool(self.allocation or self.is_refused)

    @property
    def written(self) -> list[range]:
        """Its head and its state, if it is known where they lie."""
        start = self.arena.address
        return [range(start, start + self.baking.head), *self.lasting] if self.baking else super().written

    @property
    def lasting(self) -> list[range]:
        """Its state, if it is known where that lies. Other baked models take turns with it in the head."""
        start = self.arena.address
        return [range(start + self.baking.state.start, start + self.baking.state.stop)] if self.baking else []
