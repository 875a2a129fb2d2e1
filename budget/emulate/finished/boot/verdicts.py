"""What a boot proves, and what it leaves in doubt.

A failure is proven if nothing was guessed on the way to it. Otherwise it has to repeat in a boot with other
guesses, and the file must offer no other choice.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from budget.emulate.cpu import WORD
from budget.emulate.finished import verdicts
from budget.emulate.finished.boot import search
from budget.emulate.finished.boot.attempt import Attempt, Choices
from budget.emulate.finished.boot.heap import Request
from budget.emulate.finished.boot.made import BakedModel, Made
from budget.emulate.finished.boot.stacks import Room
from budget.emulate.finished.refusals import OTHERWISE
from budget.emulate.finished.resolver import may_register
from budget.names import TRAP_PREFIX
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import Measurement, Stack, Startup
from budget.target import ALIGNMENT


class Booted:
    """The boot that got furthest, as a witness for each of its interpreters."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt

    @cached_property
    def _twin(self) -> Attempt:
        """A second boot, in which unwritten registers read as all ones."""
        choices = Choices(unwritten=WORD, most_of_invoke=self.attempt.choices.most_of_invoke)
        return search.boot(self.attempt.image, choices)

    @cached_property
    def has_failed(self) -> bool:
        """Whether something has gone wrong that explains why the boot got no further."""
        made = self.attempt.calls.made
        is_broken = any(call.fault or call.status for each in made for call in each.calls)
        return is_broken or any(map(_is_refused, made)) or bool(list(self.of_whole()))

    def startup(self, made: Made, replayed: Startup, *, is_own_model: bool) -> Startup:
        """Return what the replay has shown of an interpreter, with what only the boot knows."""
        attempt, arena, invocation = self.attempt, made.arena, made.invocation
        found = replace(
            replayed,
            followed=True,
            booted=True,
            place=arena.place,
            address=arena.address,
            room=arena.room,
            arena=replayed.arena if arena.place == "static" else "",
            left_out=tuple(map(attempt.board.function_at, attempt.left_out)),
            stand_ins=tuple(sorted({*replayed.stand_ins, *attempt.stand_ins})),
        )
        if not is_own_model:
            return found
        return replace(
            found,
            invoked=bool(invocation and invocation.status == 0),
            invoke_stopped=(invocation and invocation.stopped) or replayed.invoke_stopped,
        )

    def stack(self, made: Made, other: Measurement | None, most: Callable[[], int]) -> Stack:
        """Return the stack of an inference. `other` is of a model in place of its own.

        `most` gives a bound on the stack of Invoke, for when that was not run.
        """
        assert made.allocation
        call = made.invocation or made.allocation
        stack = self.attempt.stacks.summary(call.room)
        if other and other.inference:
            depths = made.allocation.depth + other.allocate_stack, call.depth + other.inference.stack
            return replace(stack, peak=max(depths))
        if other or call is made.allocation or call.stopped:
            bound = call.depth + most()
            return replace(stack, peak=max(stack.peak, bound), at_most=bound > stack.peak)
        return stack

    def of_interpreter(
        self, name: str, made: Made, startup: Startup, replayed: Iterable[Finding], *, is_own_model: bool
    ) -> Iterator[Finding]:
        """Yield the findings on one interpreter, with a doubt in place of each failure that is not proven."""
        findings = [*replayed, *(self._of_calls(name, made, startup) if is_own_model else ())]
        if startup.stack:
            findings += verdicts.of_stack(name, startup.stack, self.attempt.image.program)
        if made.has_no_chain:
            fault = f"{name}: nothing shows on which stack the firmware calls Invoke."
            findings.append(Unverified("stack-not-found", fault, OTHERWISE, subject=name))
        for each in findings:
            if isinstance(each, Failure) and not self._proves(made, each.kind, startup):
                yield verdicts.unproven(each, name)
            else:
                yield each

    def of_whole(self) -> Iterator[Finding]:
        """Yield the findings on what happened outside any interpreter: to the heap, and to a stack."""
        attempt = self.attempt
        for request in attempt.heap.refused[-1:]:
            fault = f"{request.allocator} has no {request.size:,} B for {request.caller or 'the firmware'}."
            fix = (
                "Raise configTOTAL_HEAP_SIZE" if request.allocator == "pvPortMalloc" else "Enlarge that heap"
            )
            failure = Failure("heap-too-small", fault, f"{fix}, or use a static array.")
            yield failure if self._proves_lack(request) else verdicts.unproven(failure, "heap")
        for made in (e for e in attempt.calls.made if e.arena.place == "read-only" and not _is_refused(e)):
            yield Failure("arena-misplaced", f"{made.model.name}: its arena is in Flash.", "Remove 'const'.")
        judged = [call.room.original or call.room for made in attempt.calls.made for call in made.calls]
        room = attempt.overflow or next(iter(attempt.stacks.moved), None)
        if room and room not in judged:
            for each in verdicts.of_stack("The set-up", attempt.stacks.summary(room), attempt.image.program):
                if isinstance(each, Failure) and not self._proves_overflow(room):
                    yield verdicts.unproven(each, "stack")
                else:
                    yield each

    def of_refusal(self, made: BakedModel, failure: Failure) -> Finding:
        """Return the failure of a baked model that Create has refused, or a doubt if it is not proven."""
        is_proven = not made.guesses or any(each.key == made.key for each in self._twin.calls.made)
        return failure if is_proven else verdicts.unproven(failure, made.model.name)

    def _proves_overflow(self, room: Room) -> bool:
        if not self.attempt.board.guesses:
            return True
        rooms = filter(None, (self._twin.overflow, *self._twin.stacks.moved))
        return any((each.top, each.floor) == (room.top, room.floor) for each in rooms)

    @property
    def ending(self) -> str:
        """How the boot ended, as the end of a sentence: "in main"."""
        board = self.attempt.board
        function = board.function_at(board.cpu.program_counter()) or "unknown code"
        return f"with {self.attempt.fault}" if self.attempt.fault else f"in {function}"

    def not_reached(self, name: str) -> Unverified:
        """Return the doubt for an interpreter whose set-up had to be imitated."""
        fault = f"{name}: the boot ended {self.ending}, so the set-up was only imitated."
        return Unverified("invoke-not-run", fault, OTHERWISE, subject=name)

    def _of_calls(self, name: str, made: Made, startup: Startup) -> Iterator[Finding]:
        if made.model.address % 4:
            fault = f"{name}: TFLM is given the model at 0x{made.model.address:08x}, which is not 4-aligned."
            yield Failure("model-misaligned", fault, f"Declare it alignas({ALIGNMENT}).")
        allocation, call = made.allocation, made.invocation
        assert allocation
        if startup.allocates is not False and (allocation.fault or allocation.status):
            why = f": {allocation.fault}" if allocation.fault else ""
            why += verdicts.log_of(allocation.log)
            fault = f"{name}: AllocateTensors fails as the firmware calls it{why}"
            yield Failure("crash", fault, "Check what else uses the arena, the resolver and the heap.")
        if call is None:
            has_crashed = any(each.invocation and each.invocation.fault for each in self.attempt.calls.made)
            if made.is_allocated and not (self.attempt.overflow or has_crashed):
                yield Unverified(
                    "invoke-not-run", f"{name}: Invoke was not reached.", OTHERWISE, subject=name
                )
        elif call.stopped:
            fault = f"{name}: Invoke was not run to its end: {call.stopped}."
            yield Unverified("invoke-not-run", fault, OTHERWISE, subject=name)
        elif (call.fault or call.status or call.hazard) and startup.allocates is not False:
            yield self._of_invoke(name, made)

    def _of_invoke(self, name: str, made: Made) -> Finding:
        call = made.invocation
        assert call
        cure = verdicts.AGAINST_OVERWRITING if isinstance(made, BakedModel) else verdicts.AGAINST_HAZARDS
        if not (call.fault or call.status):
            return verdicts.hazard(name, call.hazard, cure)
        what = f"crashes with {call.fault}" if call.fault else "fails in the firmware"
        what += f", since {call.hazard}" if call.hazard else ""
        fault = f"{name}: Invoke {what}{verdicts.log_of(call.log)}"
        kind = "crash" if call.fault or call.hazard else "model-refused"
        if not call.hazard:
            is_narrowed = call.fault and call.fault.is_trap and TRAP_PREFIX in str(call.fault)
            cure = verdicts.AGAINST_TRAPS if is_narrowed else "Change the model, or its kernels."
        failure = Failure(kind, fault, cure)
        # The host has filled in no input, and a kernel may refuse an index that it finds there.
        is_forced = self.attempt.calls.made.index(made) in self.attempt.choices.forced
        is_sure = call.hazard or not is_forced or (call.fault and call.fault.is_trap)
        return failure if is_sure else verdicts.unproven(failure, name)

    def _proves(self, made: Made, kind: str, startup: Startup) -> bool:
        attempt, arena = self.attempt, made.arena
        is_of_set_up = (
            kind in ("kernel-missing", "arena-too-small", "model-refused") and not made.is_allocated
        )
        call = made.allocation if is_of_set_up else made.invocation or made.allocation
        assert call
        if not call.guesses and call.hardware is None:
            return True
        if kind == "kernel-missing" and may_register(
            attempt.image.names, attempt.image.op_makers - attempt.calls.op_makers, startup.missing_ops
        ):
            return False
        if kind == "arena-too-small" and not (
            arena.is_constant or arena.size >= (arena.room or arena.size + 1)
        ):
            return False
        if kind == "kernel-missing" and len(attempt.image.held) == 1:
            return True  # no guess can have chosen the model
        return any(_facts(self._twin, each) == _facts(attempt, made) for each in self._twin.calls.made)

    def _proves_lack(self, request: Request) -> bool:
        if not request.is_of_set_up or self.attempt.calls.is_complete:
            return False
        if not request.guesses:
            return True
        if not request.is_constant or self.attempt.left_out:
            return False
        return (
            any(each[:3] == request[:3] for each in self._twin.heap.refused)
            and not self._twin.calls.is_complete
        )


def _is_refused(made: Made) -> bool:
    return isinstance(made, BakedModel) and made.is_refused


def _facts(attempt: Attempt, made: Made) -> tuple[object, ...]:
    """Return what has to be equal in two boots for one to repeat the other."""
    ends = ((c.status, bool(c.fault), c.depth, attempt.stacks.summary(c.room).usable) for c in made.calls)
    return *made.key, *ends
