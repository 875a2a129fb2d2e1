"""Run a firmware's set-up once, on a fresh machine, with the arenas and the models that a plan gives it.

Only the set-up code runs, and TFLM. Any other call that it makes is skipped, so no driver ever starts.
"""

import contextlib
import struct
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from budget.emulate import work
from budget.emulate.cpu import NULL_SIZE
from budget.emulate.faults import Fault
from budget.emulate.finished.device import SLOT, Abort, Device
from budget.emulate.finished.held import Held, copied_model, held_models
from budget.emulate.finished.names import BYTES, Function
from budget.emulate.finished.pointers import Pointers
from budget.emulate.finished.setup_code import SetupCode
from budget.emulate.library.probe import GUARD
from budget.emulate.machine import STACK_SIZE, Run
from budget.emulate.runner import Span
from budget.records.measurement import Place
from budget.target import ALIGNMENT

ROOMY = SLOT - 2 * GUARD
UNKNOWN = -1  # as a plan's answer or argument: a pointer to something that passes for a model

_SETUP_LIMIT, _CONSTRUCTOR_LIMIT = 10_000_000, 2_000_000
_SECONDS = 120  # of processor time, for all the runs of one firmware but Invoke
_SMALLEST_ARENA, _MOST_VARIABLES = 64, 100_000
_PATIENCE, _LOOP = 3, 64  # calls from one place: after which a wait is ended, and a main loop is recognised
# A table with only a version, 3, which is all that applications look at.
_DECOY = struct.pack("<I4s4HiI", 16, b"TFL3", 6, 8, 4, 0, 8, 3)


class Plan(NamedTuple):
    """The choices for one run of the set-up: where it starts, what is guessed, and what is swapped."""

    entry: int | Callable[[], None] | None  # what runs after the static constructors
    answer: int = 0  # of each call that is skipped
    argument: int = UNKNOWN  # each of the entry's
    leaves: int = 1 << 16  # the size up to which a function that calls nothing is run
    distrusted: frozenset[int] = frozenset()  # such functions that got stuck
    sizes: Mapping[int, int | None] = {}  # by arena; None for the firmware's own. The others are roomy
    models: Mapping[int, Held] = {}  # by interpreter, in place of its own
    standby: Held | None = None  # for an interpreter whose own model is not known
    variables: int = 0  # where their number is not known
    until: int | None = None  # the number of calls of AllocateTensors after which it ends
    limit: int | None = None  # for each of them
    runs_constructors: bool = True  # the static ones
    goes_on: bool = False  # after AllocateTensors has failed, as the firmware may try again


@dataclass
class Arena:
    """An arena that the set-up handed to TFLM, as the firmware has it and as this run gave it."""

    index: int
    address: int | None  # as the firmware has it; None where that is not known
    size: int | None
    place: Place
    given: Span  # in this run
    allocator: int | None  # where the application made that itself
    is_split: bool = False  # it is two buffers, and was left as it is
    pointers: Pointers | None = None
    in_psram: bool = False


@dataclass
class Interpreter:
    """A MicroInterpreter that the set-up made. `own` is the firmware's model, and `model` the one it got."""

    index: int
    address: int
    site: int  # where its constructor was called
    builder: int | None  # the function that made it
    resolver: int
    arena: Arena
    own: Held | None
    model: Held | None
    has_lost_resolver: bool = False  # at Invoke, that lay in the frame of a function that had returned

    @property
    def key(self) -> tuple[object, ...]:
        """A value that is equal for what is the same interpreter, in this run or another."""
        arena = self.arena
        return (
            self.site,
            self.own and self.own.graph.data,
            arena.size,
            arena.place == "static" and arena.address,
        )


@dataclass
class Allocation:
    """One call of AllocateTensors."""

    interpreter: Interpreter
    run: Run | None = None  # None if it did not return
    fault: Fault | None = None
    log: list[str] = field(default_factory=list)
    hardware: list[int] = field(default_factory=list)
    stand_ins: set[str] = field(default_factory=set)
    heap: int = 0  # bytes that it took
    head: int = 0
    tail: int = 0
    fullest: int = 0  # as `Pointers` has it
    moves: int = 0
    overlaps: bool = False

    @property
    def succeeded(self) -> bool:
        """Whether AllocateTensors returned success, and no fault followed."""
        return bool(self.run and not self.run.value & 0xFF and not self.fault)

    @property
    def has_answer(self) -> bool:
        """Whether TFLM came to an end by itself, so that what happened is not the emulator's doing."""
        return isinstance(self.fault, Abort) or bool(self.run and not self.fault)


@dataclass
class Seen:
    """Everything that one run of the set-up showed."""

    arenas: list[Arena] = field(default_factory=list)
    interpreters: list[Interpreter] = field(default_factory=list)
    allocations: list[Allocation] = field(default_factory=list)
    entered: set[int] = field(default_factory=set)
    skipped: Counter[int] = field(default_factory=Counter)
    builder: int | None = None  # the last one that was entered
    leaf: int | None = None  # the last one that was run
    fault: Fault | None = None  # that ended the set-up
    is_cut_short: bool = False  # it has more arenas than there is room for


class OutOfTime(Exception):
    """The runs of one firmware's set-up have used up their processor time."""


class _Done(Exception):
    """The set-up has shown all that is wanted of it, or all that it can."""


class Imitation:
    """A firmware's set-up of TFLM, hooked so that it can be run again and again under different plans."""

    def __init__(self, device: Device) -> None:
        self.device, self.setup = device, SetupCode(device.names)
        self.held = held_models(device.machine.program)
        self.seen, self._plan = Seen(), Plan(None)
        self._machine, self._cpu = device.machine, device.machine.cpu
        self._is_following, self._gate = False, 0
        self._sites: set[tuple[int, int]] = set()
        self._deadline = time.process_time() + _SECONDS
        names, hook = device.names, self._hook
        self._takers = {each.address for each in names.arena_takers}
        for function in (*names.constructors, *names.arena_takers):
            is_constructor = function in names.constructors
            hook(
                function.address,
                partial(self._on_constructor if is_constructor else self._on_arena, function),
            )
        for function in names.variable_makers:
            hook(function.address, self._on_variables)
        for function in names.allocate:
            hook(function.address, lambda: self._cpu.jump(self._gate))
        for function in names.invoke:
            hook(function.address, self._on_invoke)
        sizes = {address: size for address, size, _ in names.program.functions}
        for address in self.setup.others:
            hook(address, partial(self._on_other, address, sizes[address]))
        for address in {*self.setup.entries(), *self.setup.op_makers}:
            hook(address, partial(self._on_setup, address))

    def run(self, plan: Plan) -> Seen:
        """Reset the device, run the static constructors and the plan's entry, and return what was seen.

        The machine is left as the set-up left it.
        """
        self._unwatch()
        self.device.reset()
        self._machine.write(self.device.spare, _DECOY)
        self._gate = self._machine.gate(0, self._allocate)
        self.seen, self._plan, self._is_following, self._sites = Seen(), plan, True, set()
        try:
            for constructor in self.setup.constructors if plan.runs_constructors else ():
                self._check_time()
                with contextlib.suppress(Fault):  # as a rule it is a driver's
                    self._machine.query(constructor, limit=_CONSTRUCTOR_LIMIT)
            self._check_time()
            self.seen.leaf = None
            if callable(plan.entry):
                plan.entry()
            elif plan.entry is not None:
                self._machine.query(plan.entry, *[self._value(plan.argument)] * 6, limit=_SETUP_LIMIT)
        except Fault as fault:
            self.seen.fault = fault
        except _Done:
            pass
        self._is_following = False
        return self.seen

    @contextlib.contextmanager
    def untimed(self) -> Iterator[None]:
        """Leave the time that is spent within the block out of the limit that raises OutOfTime."""
        start = time.process_time()
        try:
            yield
        finally:
            self._deadline += time.process_time() - start

    def _unwatch(self) -> None:
        for arena in self.seen.arenas:
            if arena.pointers:
                arena.pointers.stop()

    def _check_time(self) -> None:
        if time.process_time() > self._deadline:
            raise OutOfTime(f"it had not ended after {_SECONDS} s")

    def _hook(self, address: int, handler: Callable[[], object]) -> None:
        def when_following() -> None:
            if self._is_following:
                handler()

        self._machine.hook(address, when_following)

    def _value(self, value: int) -> int:
        return self.device.spare if value == UNKNOWN else value

    def _caller(self) -> int | None:
        return self.device.names.start_of(self._cpu.return_address() - 1)

    def _on_setup(self, address: int) -> None:
        self.seen.entered.add(address)
        if address in self.setup.builders:
            self.seen.builder = address

    def _on_other(self, address: int, size: int) -> None:
        plan, caller = self._plan, self._caller()
        if caller is not None and caller not in self.setup.functions:
            return
        if size <= plan.leaves and not self.setup.calls.callees[address] and address not in plan.distrusted:
            self.seen.leaf = address
        else:
            self._skip(self._value(plan.answer))

    def _skip(self, answer: int) -> None:
        site = self._cpu.return_address()
        count = self.seen.skipped[site] = self.seen.skipped[site] + 1
        if count > _LOOP and self.seen.allocations:
            raise _Done
        self._machine.leave(answer if count <= _PATIENCE else count % 2, 0)

    def _on_invoke(self) -> None:
        this = self._cpu.argument(0)
        if (made := self._interpreter(this)) and self._place(made.resolver) == "stack":
            made.has_lost_resolver |= made.resolver < self._cpu.stack_pointer()
        if any(each.interpreter is self._interpreter(this) for each in self.seen.allocations):
            self._skip(0)
        else:  # it allocates the tensors itself
            self._cpu.jump(self._gate)

    def _on_variables(self) -> None:
        if self._cpu.argument(1) > _MOST_VARIABLES:
            self._cpu.set_argument(1, self._plan.variables)

    def _on_arena(self, function: Function) -> None:
        if self._caller() in self._takers:
            return
        cpu, arenas, at = self._cpu, self.seen.arenas, function.parameters.index(BYTES)
        address, size, index = cpu.argument(at), cpu.argument(at + 1), len(arenas)
        slots = self.device.arena_slots
        if any(0 <= address - slot < SLOT for slot in slots):  # by way of a tail call
            return
        if arenas and arenas[-1].given == (address, address + size) and self._is_fresh(arenas[-1]):
            return
        if index == len(slots):
            self.seen.is_cut_short = True
            raise _Done
        place = self._place(address)
        is_split = function.takes_two_arenas
        known = size if _SMALLEST_ARENA <= size <= ROOMY else None
        wanted = size if is_split else self._plan.sizes.get(index, ROOMY)
        given = Span(address, address + size)
        if not is_split and (wanted is not None or place in ("fixed", "unknown")):
            start = slots[index] + GUARD + (0 if wanted else 4 if place == "unknown" else address % ALIGNMENT)
            given = Span(start, start + (wanted or known or ROOMY - ALIGNMENT))
            self._machine.add_ram(slots[index], given.end + GUARD - slots[index])
            cpu.set_argument(at, start)
            cpu.set_argument(at + 1, given.end - start)
        allocator = cpu.argument(0) if function.name.endswith("Allocator") else None
        arenas.append(
            Arena(index, None if place == "unknown" else address, known, place, given, allocator, is_split)
        )
        arenas[-1].in_psram = any(start <= address < end for start, end in self.device.psram)

    def _is_fresh(self, arena: Arena) -> bool:
        return all(each.interpreter.arena is not arena for each in self.seen.allocations)

    def _place(self, address: int) -> Place:
        device, machine = self.device, self._machine
        if address >= NULL_SIZE and any(0 <= address - each.address < each.size for each in device.read_only):
            return "read-only"
        if not machine.is_free(address, 1) and address > 1:
            return "static"
        if address < NULL_SIZE or 0 <= address - device.spare < SLOT:
            return "unknown"
        if 0 <= address - device.heap < SLOT:
            return "heap"
        return "stack" if 0 < machine.query_stack - address <= STACK_SIZE else "fixed"

    def _on_constructor(self, function: Function) -> None:
        cpu, seen, plan = self._cpu, self.seen, self._plan
        if self._caller() in {each.address for each in self.device.names.constructors}:
            return
        if BYTES in function.parameters:
            self._on_arena(function)
        at = function.position("MicroAllocator")
        arenas = [
            each for each in seen.arenas if at and each.given.start <= cpu.argument(at) < each.given.end
        ]
        if not seen.arenas:
            raise Fault("its allocator is made in a way that cannot be seen")
        root, index = cpu.argument(1), len(seen.interpreters)
        own = next((each for each in self.held if each.root == root), None) or copied_model(
            self._machine, self.device.blocks, root
        )
        model = plan.models.get(index) or own or plan.standby
        builder = self._caller() if self._caller() in self.setup.builders else seen.builder  # a tail call
        arena = (arenas or seen.arenas)[-1]
        new = Interpreter(
            index, cpu.argument(0), cpu.return_address(), builder, cpu.argument(2), arena, own, model
        )
        if any(
            each.key == new.key and each.arena is not arena and each.address == new.address
            for each in seen.interpreters
        ):
            raise _Done  # the application makes it anew for each inference
        seen.interpreters.append(new)
        if model:
            cpu.set_argument(1, model.root)
        if at := function.profiler:
            cpu.set_argument(at, 0)  # it would read a timer

    def _interpreter(self, address: int) -> Interpreter | None:
        return next((each for each in reversed(self.seen.interpreters) if each.address == address), None)

    def _allocate(self, _: Callable[[int], int], this: int, __: int) -> None:
        self._check_time()
        interpreter, site, device = self._interpreter(this), self._cpu.return_address(), self.device
        if interpreter is None:
            raise Fault("AllocateTensors is called on an interpreter whose constructor was not seen")
        if self._plan.until == 0 or not interpreter.model or (site, interpreter.index) in self._sites:
            raise _Done
        self._sites.add((site, interpreter.index))
        found, arena, blocks = Allocation(interpreter), interpreter.arena, len(device.blocks)
        self.seen.allocations.append(found)
        self._is_following = False
        device.begin_strictly()
        try:
            if not (arena.pointers or arena.is_split):
                arena.pointers = Pointers(self._machine, arena.given, arena.allocator)
            self._call_allocate(found, interpreter.model)
        except Fault as fault:
            found.fault = fault
        found.log, found.hardware, found.stand_ins = device.log[:], device.hardware[:], set(device.stand_ins)
        found.heap = sum(end - start for start, end in device.blocks[blocks:])
        if pointers := arena.pointers:
            found.head, found.tail = pointers.head - arena.given.start, arena.given.end - pointers.tail
            found.fullest, found.moves, found.overlaps = pointers.fullest, pointers.moves, pointers.overlaps
        goes_on = found.succeeded or (self._plan.goes_on and not found.fault)
        if not goes_on or len(self.seen.allocations) == self._plan.until:
            raise _Done
        self._is_following = device.allows_null = True
        self._cpu.set_result([int(not found.succeeded)])

    def _call_allocate(self, found: Allocation, model: Held) -> None:
        machine, names, this = self._machine, self.device.names, found.interpreter.address
        limit = self._plan.limit or work.allocation_limit(model.graph)
        # Edge Impulse's takes whether to prepare every op.
        found.run = machine.call(names.allocate[0].address, this, 1, limit=limit)
        # Until mid-2021, an input or an output got its tensor from the arena when it was first asked for.
        main = model.graph.subgraphs[0]
        for name, tensors in (("input", main.inputs), ("output", main.outputs)) if found.succeeded else ():
            for function in names.method(name)[:1]:
                for index in range(len(tensors)):
                    machine.call(function.address, this, index, limit=limit)
