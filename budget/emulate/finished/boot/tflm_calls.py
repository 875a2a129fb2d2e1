"""Watch a booted firmware make its interpreters and baked models, allocate their tensors and invoke them."""

import itertools
from functools import partial
from typing import NamedTuple

from budget.emulate.finished.boot.board import Board
from budget.emulate.finished.boot.heap import Heap
from budget.emulate.finished.boot.made import Arena, BakedModel, Call, Interpreter, Made, Step
from budget.emulate.finished.boot.stacks import Stacks
from budget.emulate.finished.held import copied_model, is_same
from budget.emulate.finished.names import BYTES, BakedCode, Function
from budget.emulate.finished.verdicts import LOST_RESOLVER, TAKEN_ARENA
from budget.files import MIB
from budget.linkmap.executable import symbol_at
from budget.records.measurement import Place

_MOST_INTERPRETERS, _MOST_REPEATED = 24, 100_000_000
_LARGE = 8 * MIB
_LAST_SLICE = 1_000_000  # of a call, which the core does not count


class Done(Exception):
    """The boot has shown all that it will."""


class _Running(NamedTuple):
    call: Call
    registers: object
    work: int
    is_invoke: bool


class TflmCalls:
    """A record of the firmware's use of TFLM.

    The interpreters in `forced` are invoked by the host, and the arena at `enlarged` is swapped for a large
    one.
    """

    def __init__(
        self, board: Board, heap: Heap, stacks: Stacks, forced: frozenset[int], enlarged: int | None
    ) -> None:
        self._forced, self._enlarged = forced, enlarged
        self.made: list[Made] = []
        self.op_makers: set[int] = set()  # those that have run
        self.running: _Running | None = None
        self.events = 0
        self._board, self._heap, self._stacks, self._cpu = board, heap, stacks, board.cpu
        self._arenas: list[Arena] = []
        self._turns = itertools.count(1)
        self._is_in_step = False
        self._repeated = 0  # the work of each Invoke but an interpreter's first
        names = board.image.names
        for function in dict.fromkeys((*names.constructors, *names.arena_takers, *names.variable_makers)):
            board.hook(function.address, partial(self._on_step, function), within_tflm=False)
        for function in names.allocate:
            board.hook(function.address, partial(self._on_allocate, function))
        for function in names.invoke:
            board.hook(function.address, lambda: self._invoke(self._interpreter()), within_tflm=False)
        for code in names.baked:
            self._watch_baked(code)
        for address in board.image.op_makers:
            board.hook(address, partial(self.op_makers.add, address), within_tflm=False)

    @property
    def is_complete(self) -> bool:
        """Whether each function that makes an interpreter has done so, and each interpreter was invoked."""
        is_invoked = all(each.invocation or not each.is_allocated for each in self.made)
        is_reached = self._board.image.builders <= {each.builder for each in self.made}
        return is_invoked and is_reached and any(each.invocation for each in self.made)

    def give_up(self, why: str) -> None:
        """Return from the Invoke that is running as if it had worked, which is a guess."""
        assert self.running
        self.running.call.stopped = why
        self._cpu.restore(self.running.registers)
        self._cpu.forget_limits()
        self._board.other_guesses += 1
        self._board.leave(0)

    def _watch_baked(self, code: BakedCode) -> None:
        hook = self._board.hook
        for function in code.create:
            hook(function.address, partial(self._on_create, code), within_tflm=False)
        for function in code.allocate:
            hook(function.address, partial(self._on_baked_allocate, code))
        for function in code.invoke:
            hook(function.address, lambda: self._invoke(self._baked(code)), within_tflm=False)

    def _on_create(self, code: BakedCode) -> None:
        board, (given, address, size) = self._board, map(self._cpu.argument, range(3))
        self._stacks.look()
        known = next((each for each in self.made if each.model is code), None)
        made = BakedModel(
            address=code.address,
            site=board.caller(),
            builder=code.allocate[0].address,
            arena=self._new_arena(address, size),
            model=code,
            invoke=code.invoke,
            turn=0,
            baking=board.image.bakings.get(code.name),
            given=given,
            guesses=board.guesses,
        )

        def returned() -> None:
            made.is_refused = not self._cpu.result() & 0xFF
            if known:
                known.turn = 0
            if known is None:
                self.made.append(made)
                self.events += 1
            elif made.is_refused or not known.allocation:  # the last attempt counts
                self.made[self.made.index(known)] = made

        if known and self.is_complete:
            raise Done
        board.on_return(returned)

    def _baked(self, code: BakedCode) -> Made:
        made = next((each for each in self.made if each.model is code), None)
        if made is None or (isinstance(made, BakedModel) and made.is_refused):
            raise Done  # the application goes on without looking at what Create has returned
        return made

    def _on_baked_allocate(self, code: BakedCode) -> None:
        made = self._baked(code)
        made.turn = next(self._turns)
        self._allocate(made)

    def _on_step(self, function: Function) -> None:
        if self._is_in_step:
            return
        board, cpu = self._board, self._cpu
        self._stacks.look()
        if at := function.profiler:
            cpu.set_argument(at, 0)  # it would read a timer
        step = Step(function, tuple(map(cpu.argument, range(min(len(function.parameters), 12)))))
        arena = self._arena_of(step)
        if function in board.image.names.constructors:
            step.made = self._construct(step, arena)
        arena.steps.append(step)
        self._is_in_step, self.events = True, self.events + 1

        def returned() -> None:
            self._is_in_step, step.result = False, cpu.result()

        board.on_return(returned)

    def _arena_of(self, step: Step) -> Arena:
        """Return the arena that a step is given, or else the one whose allocator it is given."""
        board, parameters = self._board, step.function.parameters
        if BYTES not in parameters:
            known = (
                a
                for a in reversed(self._arenas)
                if any(e.result in step.arguments for e in a.steps if e.result)
            )
            if not (arena := next(known, None) or next(reversed(self._arenas), None)):
                raise Done
            return arena
        at = parameters.index(BYTES)
        address, size = step.arguments[at : at + 2]
        last = self._arenas[-1] if self._arenas else None
        if last and (last.address, last.size) == (address, size) and not any(e.made for e in last.steps):
            return last
        arena = self._new_arena(address, size)
        arena.is_split = step.function.takes_two_arenas
        self._arenas.append(arena)
        if address == self._enlarged:
            self._enlarged, start = None, board.image.free_place(_LARGE) + _LARGE
            board.add_memory(start, _LARGE)
            self._cpu.set_argument(at, start)
            self._cpu.set_argument(at + 1, _LARGE)
        return arena

    def _new_arena(self, address: int, size: int) -> Arena:
        (place, end), board = self._place(address), self._board
        return Arena(
            address, size, place, end and end - address, board.image.has_constant(board.caller(), size)
        )

    def _place(self, address: int) -> tuple[Place, int | None]:
        """Return what kind of memory an arena starts in, and where its array or its block ends."""
        board, stack = self._board, self._stacks.room
        array = symbol_at(board.program.objects, address)
        if stack.low <= address < stack.top:
            return "stack", None
        if block := self._heap.block_at(address):
            return "heap", block.end
        if board.image.is_in_flash(address):
            return "read-only", None
        if board.image.is_free(address, 1):
            return "fixed", None
        return "static", array and array.address + array.size

    def _construct(self, step: Step, arena: Arena) -> Interpreter:
        board, (this, root, resolver) = self._board, step.arguments[:3]
        held = next((each for each in board.image.held if each.root == root), None)
        ram = ((span.start, span.stop) for span in board.ram)
        model = held or copied_model(board, self._heap.blocks.items(), root) or copied_model(board, ram, root)
        if model is None or len(self.made) == _MOST_INTERPRETERS:
            raise Done
        twins = (each.name for each in board.image.held if is_same(each, model) or is_same(model, each))
        model = model._replace(name=next(twins, model.name)) if model is not held else model
        builder = board.image.names.start_of(board.caller() - 1)
        if builder not in board.image.builders:  # a tail call
            builder = next((each.callee for each in board.call_chain()[:1]), builder)
        made = Interpreter(
            address=this,
            site=board.caller(),
            builder=builder,
            arena=arena,
            model=model,
            invoke=board.image.names.invoke,
            turn=next(self._turns),
            resolver=resolver,
            vtable=board.words(resolver, 1)[0],
        )
        if any(each.key == made.key and each.address == this for each in self.made):
            raise Done  # the application makes it anew for each inference
        self.made.append(made)
        return made

    def _interpreter(self) -> Made:
        this = self._cpu.argument(0)
        made = next((each for each in reversed(self.made) if each.address == this), None)
        if made is None:
            raise Done
        return made

    def _on_allocate(self, function: Function) -> None:
        made = self._interpreter()
        if made.allocation is None:
            made.arena.steps.append(Step(function, (made.address, 1)))
        self._allocate(made)

    def _allocate(self, made: Made) -> None:
        if made.allocation is None:
            made.arena.memory = tuple(self._board.written_ram())
        elif not self.running:
            made.allocation.status = None if made.allocation.status else 0
        if self.running:  # Invoke allocates the tensors itself
            made.allocation = made.allocation or Call(self.running.call.room, 0, self._board.guesses)
            self._board.on_return(partial(self._note_status, made.allocation))
            return
        if self.made.index(made) in self._forced and not made.invocation:
            self._board.on_return(partial(self._force, made, self._depth_of_invoke(made)))
        made.allocation = self._start(is_invoke=False)

    def _invoke(self, made: Made) -> None:
        hazard = self._hazard(made)
        if made.invocation and (made.invocation.hazard or not hazard):
            if self.is_complete:
                raise Done
            self._repeated += made.invocation.work
            if self._repeated > _MOST_REPEATED or made.invocation.status != 0:
                self._board.other_guesses += 1  # the firmware may look at the outputs
                self._board.leave(0)
                return
        made.invocation = self._start(is_invoke=True)
        made.invocation.hazard = hazard

    def _hazard(self, made: Made) -> str:
        """Return what is known to be wrong with an interpreter that is about to be invoked, if anything."""
        stack = self._stacks.look()
        if isinstance(made, Interpreter):
            is_overwritten = self._board.words(made.resolver, 1)[0] != made.vtable
            if stack.low <= made.resolver < (stack.top if is_overwritten else self._cpu.stack_pointer()):
                return LOST_RESOLVER
        # A baked model that has no turn yet is set up by this very call.
        return TAKEN_ARENA if made.turn and any(map(made.is_overwritten_by, self.made)) else ""

    def _start(self, *, is_invoke: bool) -> Call:
        board, room = self._board, self._stacks.before_tflm()
        call, start = Call(room, room.top - self._cpu.stack_pointer(), board.guesses), board.work

        def returned() -> None:
            self._stacks.after_tflm()
            call.work = board.work - start + _LAST_SLICE
            self.running, board.is_in_tflm, self.events = None, False, self.events + 1
            if not call.stopped:
                self._note_status(call)

        board.on_return(returned)
        self.running, board.is_in_tflm = _Running(call, self._cpu.save(), board.work, is_invoke), True
        return call

    def _note_status(self, call: Call) -> None:
        call.status = self._cpu.result() & 0xFF

    def _depth_of_invoke(self, made: Made) -> int | None:
        """Return the depth at which the callers of AllocateTensors would call Invoke, by their prologues."""
        image, top = self._board.image, self._stacks.look().top
        for link in self._board.call_chain():
            frames = image.frames.between(link.caller, (each.address for each in made.invoke))
            if frames is not None:
                return top - link.stack_pointer + frames
        return None

    def _force(self, made: Made, depth: int | None) -> None:
        """Call Invoke as AllocateTensors returns, for a firmware that waits for a sensor before it does."""
        board, cpu = self._board, self._cpu
        if not (made.is_allocated and made.allocation and made.invoke):
            return
        made.has_no_chain, pointer = depth is None, cpu.stack_pointer()

        def returned() -> None:
            self._stacks.move_back(pointer)
            cpu.set_result([0])

        cpu.set_return_address(cpu.program_counter())
        board.on_return(returned)
        self._stacks.move(made.allocation.depth if depth is None else depth)
        cpu.set_argument(0, made.address)
        cpu.jump(made.invoke[0].address)
