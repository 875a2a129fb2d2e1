"""Judge a firmware's baked model, by what the boot saw of it and by a run of its own."""

import struct
from collections.abc import Iterator

from msgspec.structs import replace

from budget.emulate.faults import Fault
from budget.emulate.finished import verdicts
from budget.emulate.finished.baked_model import BakedRunner
from budget.emulate.finished.boot.attempt import MOST_OF_INVOKE
from budget.emulate.finished.boot.made import BakedModel
from budget.emulate.finished.boot.replay import restore_ram
from budget.emulate.finished.boot.verdicts import Booted
from budget.emulate.finished.device import Device
from budget.emulate.finished.frames import Frames
from budget.emulate.finished.names import BakedCode
from budget.emulate.finished.refusals import OTHERWISE
from budget.emulate.finished.setup_code import SetupCode
from budget.emulate.finished.task_stack import task_stack
from budget.emulate.finished.wanted import Given, Outcome, Wanted, variables_of
from budget.errors import printable
from budget.linkmap.executable import symbol_at
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import Measurement, Startup
from budget.symbols import plain_name
from budget.target import ALIGNMENT

_AGAIN = "Generate the code again, and link that."


class BakedJudge:
    """Gives the outcome of one baked model. The device must have no other hooks than its own."""

    def __init__(self, device: Device, code: BakedCode, booted: Booted | None, wanted: Wanted) -> None:
        self._device, self._code, self._booted, self._name = device, code, booted, code.name
        self._given: Given | None = next((m for m in wanted.models if m.name == code.name and m.baking), None)
        self._baking = self._given and self._given.baking
        self._names = device.names.as_baked(code)
        seen = booted.attempt.calls.made if booted else ()
        self._made = next((m for m in seen if isinstance(m, BakedModel) and m.model is code), None)
        if self._made and not self._made.is_answered:
            self._made = None
        self._invokes = bool(code.invoke) and (wanted.invoke or not self._made)
        limit = wanted.max_instructions or max(
            MOST_OF_INVOKE, 2 * (self._baking.instructions if self._baking else 0)
        )
        self._runner = BakedRunner(device, code, self._given, limit)
        self._least = self._runner.least_size()
        self._failure: Fault | None = None  # of its own run

    def outcome(self) -> Outcome:
        """Return how the firmware sets the model up, what it takes, and what is wrong or in doubt."""
        made, booted, graph = self._made, self._booted, self._given.graph if self._given else None
        if made and booted and made.is_refused:
            startup = booted.startup(made, replace(self._startup(), allocates=False), is_own_model=True)
            refusal = booted.of_refusal(made, self._refusal(made))
            return Outcome(self._name, 1, graph, startup, None, (refusal,))
        found = self._measure()
        startup = self._startup()
        findings = list(self._of_arena(startup))
        if made and booted:
            startup = replace(startup, allocates=made.is_allocated or None)
            startup = booted.startup(made, startup, is_own_model=True)
            startup = replace(startup, stack=booted.stack(made, None, self._most_stack))
            findings = list(booted.of_interpreter(self._name, made, startup, findings, is_own_model=True))
        else:
            entry = self._code.allocate[0].address
            stack = task_stack(SetupCode(self._names), self._names, entry, self._kernels(), found)
            startup = replace(startup, stack=stack)
            findings += self._of_own_run()
            findings += verdicts.of_stack(self._name, stack, self._names.program) if stack else ()
        return Outcome(self._name, 1, graph, startup, found, tuple(findings))

    def _measure(self) -> Measurement | None:
        """Call the model by itself: with the RAM that the boot gave it, or else as the firmware is loaded."""
        baking, given, found = self._baking, self._given, None
        if self._made:
            restore_ram(self._device.machine, self._made.arena)
        try:
            head = baking.head if baking else self._least
            minimum = baking.minimum if baking else self._least
            found = Measurement(
                core=self._names.program.core,
                head=head,
                tail=minimum - head,
                minimum=minimum,
                kernel_bytes=minimum - head,
                resource_variables=variables_of(given.graph) if given else 0,
                allocate_stack=self._runner.allocate().stack,
            )
            if self._invokes:
                status, inference = self._runner.infer()
                if status:
                    raise Fault(f"it returned status {status}")
                found = replace(found, inference=inference)
        except Fault as fault:
            self._failure = fault
        return found

    def _startup(self) -> Startup:
        array, made = self._runner.arena, self._made
        address = made.arena.address if made else array.address if array else 0
        return Startup(
            core=self._names.program.core,
            followed=False,
            arena=self._called(address),
            place="static",
            size=made.arena.size if made else array and array.size,
            misalignment=-address % ALIGNMENT,
            room=array and array.size,
            invoke_stopped=self._device.explain(self._failure) if self._failure else "",
            stand_ins=tuple(sorted(self._device.stand_ins)),
        )

    def _called(self, address: int) -> str:
        array = symbol_at(self._names.program.objects, address)
        is_named = array and array.address == address
        return printable(plain_name(array.name)) if array and is_named else f"0x{address:08x}"

    def _refusal(self, made: BakedModel) -> Failure:
        """Return the failure that says which argument of CreateInterpreter is wrong."""
        start, array = f"{self._name}: CreateInterpreter returns null, because it is", self._runner.arena
        if made.given != self._code.address:
            fault = f"{start} given the model at {self._called(made.given)}, and is baked for its own."
            return Failure("other-model", fault, f"Give it {self._name}::kModelData, or turn 'bake' off.")
        if array is None or made.arena.address != array.address:
            own = self._called(array.address) if array else "the generated arena"
            fault = f"{start} given the arena at {self._called(made.arena.address)}, and is baked for {own}."
            return Failure("arena-misplaced", fault, f"Give it {own}, or turn 'bake' off.")
        fault = f"{start} told that its arena has {made.arena.size:,} B, and needs {self._least:,} B."
        return Failure("arena-too-small", fault, "Give it kArenaSize.")

    def _of_arena(self, startup: Startup) -> Iterator[Finding]:
        fix = "Define it with the macro of its generated header, and compile that file again."
        if startup.room is not None and startup.room < self._least:
            fault = f"'{startup.arena}' has {startup.room:,} B, and the baked model uses {self._least:,} B"
            yield Failure("arena-too-small", f"{self._name}: {fault}.", fix)
        if self._baking and self._least not in (0, self._baking.state.stop):
            fault = f"the linked {self._name}_model.cc was generated for other neighbours in its arena"
            yield Failure("other-model", f"{self._name}: {fault}.", _AGAIN)
        if startup.misalignment:
            fault = f"'{startup.arena}' is not {ALIGNMENT}-aligned, which the baked model relies on"
            yield Failure("arena-misplaced", f"{self._name}: {fault}.", fix)

    def _of_own_run(self) -> Iterator[Finding]:
        """Yield the findings on a model that no boot has reached."""
        name, booted, failure = self._name, self._booted, self._failure
        if failure and failure.is_trap:
            yield Failure("crash", f"{name}: it crashes: {failure}.", _AGAIN)
        elif failure:
            yield verdicts.stopped(name, self._device.explain(failure))
        if not (booted and booted.has_failed):
            why = f"the boot ended {booted.ending}" if booted else "the firmware cannot be booted"
            fault = f"{name}: {why}, so nothing shows what CreateInterpreter is given."
            yield Unverified("setup-not-followed", fault, OTHERWISE, subject=name)

    def _kernels(self) -> set[int]:
        """Return the functions that the model's tables point to."""
        tables, program = self._code.tables, self._names.program
        content = program.read(tables.address, tables.size) if tables else b""
        words = (word - 1 for (word,) in struct.iter_unpack("<I", content[: len(content) & ~3]))
        return {word for word in words if word in self._names.plain}

    def _most_stack(self) -> int:
        """Return a bound on the stack of Invoke. The prologues miss subgraphs, which baking has measured."""
        assert self._booted
        bound = Frames(self._names, self._booted.attempt.image.calls).of_invoke(self._kernels())
        return max(bound, self._baking.stack if self._baking else 0)
