"""Try one arena of a firmware at other sizes, and run its models in the smallest that works."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from budget.emulate import work
from budget.emulate.compare_outputs import first_difference, node_digests
from budget.emulate.faults import Fault
from budget.emulate.finished.imitation import ROOMY, Allocation, Imitation, Plan, Seen
from budget.emulate.finished.inference import Inferrer, Requests
from budget.emulate.minimum import smallest
from budget.emulate.runner import Job
from budget.records.measurement import Inference
from budget.target import round_up

_MOST_SLOW_WORK = 200_000  # multiply-accumulates and elements, on a core that the host interprets


class Invoked(NamedTuple):
    """How one try at Invoke went."""

    inference: Inference | None = None
    stopped: str = ""  # why there is none
    is_refused: bool = False  # TFLM returned an error
    is_emulators_limit: bool = True  # if not, it may stop so on the device too
    log: tuple[str, ...] = ()
    stand_ins: frozenset[str] = frozenset()
    allocates: bool = False  # it took memory from the arena, or tried to
    moves: int = 0
    is_trap: bool = False  # it reached a routine that a narrowed link has left out


class Trials:
    """Runs of the set-up with one arena at other sizes, each compared with the run in a roomy arena.

    Wherever a size is asked for, None stands for the arena as the firmware has it.
    """

    def __init__(self, imitation: Imitation, requests: Requests, plan: Plan, roomy: Seen, arena: int) -> None:
        self._imitation, self._requests, self._arena = imitation, requests, arena
        self.roomy = self._own(roomy)
        until = max(
            index for index, each in enumerate(roomy.allocations) if each.interpreter.arena.index == arena
        )
        # An arena that is too small can send TFLM into a loop. One that is not takes no longer than this did.
        longest = max(each.run.instructions for each in roomy.allocations if each.run)
        limit = (
            4 * longest * imitation.device.machine.cpu.slowness + 20_000_000 + 2_000 * self.roomy[-1].moves
        )
        self._plan = plan._replace(until=until + 1, limit=limit)
        self._tried: dict[int | None, list[Allocation]] = {}

    def at(self, size: int | None) -> list[Allocation]:
        """Return the calls of AllocateTensors on an arena of this size. A size is run only if it is new."""
        if size not in self._tried:
            self._tried[size] = self._run(size)
        return self._tried[size]

    def works(self, size: int | None) -> bool:
        """Whether every allocation succeeds at this size as it did in the roomy arena, with no overlap."""
        found = self.at(size)
        last, roomy = found[-1:], self.roomy[-1]
        is_whole = len(found) == len(self.roomy) and all(
            each.succeeded and not each.overlaps for each in found
        )
        return is_whole and (last[0].moves, last[0].heap) == (roomy.moves, roomy.heap)

    def overwrites(self, size: int | None) -> bool:
        """Whether TFLM reports success although it had too little."""
        found = self.at(size)
        return len(found) == len(self.roomy) and found[-1].succeeded and not self.works(size)

    def minimum(self, spare: Callable[[], int]) -> int:
        """Return the smallest size at which AllocateTensors works. `spare` is as `spare_of` has it."""
        last = self.roomy[-1]
        used = round_up(last.head + last.tail)

        def likely() -> Iterator[int]:
            yield max(used, round_up(last.fullest))
            yield used + spare()  # a run cannot show how much of all that is left TFLM's planner needs

        return smallest(self.works, used, ROOMY, likely=likely())

    def invoke(self, size: int | None, index: int, job: Job) -> Invoked:
        """Run the set-up with an arena of this size, then Invoke on the interpreter with this index."""
        device = self._imitation.device
        if not device.names.invoke:
            return Invoked(stopped="it is not linked")
        if (
            device.machine.cpu.slowness > 1
            and not job.max_instructions
            and work.size(job.graph) > _MOST_SLOW_WORK
        ):
            return Invoked(
                stopped="it would take minutes on this emulator (--max-instructions runs it anyway)"
            )
        self._tried[size] = self._run(size)
        if not self.works(size):
            return Invoked(stopped="the tensors were not allocated", allocates=True)
        interpreter = self._imitation.seen.interpreters[index]
        inferrer, pointers = Inferrer(device, interpreter, job, self._requests), interpreter.arena.pointers
        assert pointers
        moves_before, tail_before = pointers.moves, pointers.tail
        try:
            with self._imitation.untimed():
                found = Invoked(inferrer.infer())
        except Fault as fault:
            text = device.explain(fault)
            is_ours = bool(device.hardware) or device.is_in_rom(fault.address) or fault.is_unknown_instruction
            if device.hardware:
                function = device.machine.function_at(fault.address)
                text = f"it uses hardware at 0x{device.hardware[0]:08x}, in {function}"
            text = f"{inferrer.node.place}: {text}" if inferrer.node else text
            found = Invoked(
                None, text, bool(inferrer.status), is_ours, tuple(device.log), is_trap=fault.is_trap
            )
        allocates = (
            pointers.overlaps
            or pointers.tail != tail_before
            or not (found.inference or found.is_emulators_limit)
        )
        moves = -1 if pointers.overlaps else pointers.moves - moves_before
        return found._replace(stand_ins=frozenset(device.stand_ins), allocates=allocates, moves=moves)

    def spoiled(self, index: int, job: Job) -> tuple[str, ...] | None:
        """Return the first node whose output changes once no tensors overlap.

        The result is empty if no output changes, and None if that cannot be tried.
        """
        digests = []
        for is_spread in (False, True):
            self._run(ROOMY)
            interpreter = self._imitation.seen.interpreters[index]
            inferrer = Inferrer(self._imitation.device, interpreter, job, self._requests)
            if not inferrer.begin():
                return None
            try:
                if is_spread:
                    inferrer.spread()
                with self._imitation.untimed():
                    digests.append(node_digests(inferrer))
            except Fault:
                return None
        return first_difference(*digests)

    def minimum_with_invoke(self, least: int, jobs: Sequence[tuple[int, Job, Invoked]]) -> int:
        """Return the smallest size from `least` on at which Invoke works too, for kernels that allocate then.

        Each job comes with how it went in a roomy arena.
        """
        return smallest(lambda size: self.runs(size, jobs), least, ROOMY)

    def runs(self, size: int | None, jobs: Sequence[tuple[int, Job, Invoked]]) -> bool:
        """Whether each job's Invoke ends at this size, with as many allocations as in a roomy arena."""
        found = ((self.invoke(size, index, job), roomy) for index, job, roomy in jobs)
        return all(each.inference and each.moves == roomy.moves for each, roomy in found)

    def _run(self, size: int | None) -> list[Allocation]:
        return self._own(self._imitation.run(self._plan._replace(sizes={self._arena: size})))

    def _own(self, seen: Seen) -> list[Allocation]:
        return [each for each in seen.allocations if each.interpreter.arena.index == self._arena]
