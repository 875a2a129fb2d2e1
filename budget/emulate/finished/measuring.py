"""Measure and judge the interpreters that one way through a firmware's set-up reaches."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from budget.emulate.finished import verdicts
from budget.emulate.finished.boot.verdicts import Booted
from budget.emulate.finished.held import Held, is_same
from budget.emulate.finished.imitation import ROOMY, Allocation, Imitation, Interpreter, Plan, Seen
from budget.emulate.finished.inference import Requests
from budget.emulate.finished.resolver import kernels_of, may_register, of_other_types
from budget.emulate.finished.search import Route
from budget.emulate.finished.task_stack import task_stack
from budget.emulate.finished.trials import Invoked, Trials
from budget.emulate.finished.wanted import Given, Outcome, Wanted, variables_of
from budget.emulate.inputs import model_inputs
from budget.emulate.runner import Job
from budget.errors import printable
from budget.linkmap.executable import symbol_at
from budget.names import interpreter_label
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import Measurement, Startup
from budget.symbols import plain_name
from budget.target import ALIGNMENT, round_up

_OF_PLACES = ("arena-on-heap", "arena-not-reserved")  # doubts that a boot's failure makes idle
_Kernels = Mapping[str, int | None]  # by op; None if the resolver lacks it


class _Shown(NamedTuple):
    """What the trials have shown of one interpreter."""

    allocation: Allocation
    startup: Startup
    measurement: Measurement | None
    invoked: Invoked
    kernels: _Kernels


class Measuring:
    """Gathers an outcome for each interpreter that it is given. `given` are the wanted models, as loaded."""

    def __init__(
        self, imitation: Imitation, booted: Booted | None, wanted: Wanted, given: Sequence[Held]
    ) -> None:
        self._imitation, self._booted, self._wanted, self._given = imitation, booted, wanted, given
        self._device, self._requests = imitation.device, Requests(imitation.device)
        self.outcomes: list[Outcome] = []
        self.findings: list[Finding] = []

    def measure(self, route: Route, plan: Plan, seen: Seen, interpreters: Sequence[Interpreter]) -> None:
        """Add the outcomes of these interpreters, which a run of the plan has reached."""
        for arena in {each.arena.index: each.arena for each in interpreters}.values():
            calls = [each for each in seen.allocations if each.interpreter.arena is arena]
            last = {each.interpreter.index: each for each in calls}
            members = [last[each.index] for each in interpreters if each.index in last]
            if not all(each.has_answer for each in calls):
                assert calls[-1].fault and calls[-1].interpreter.model
                name = self._label(calls[-1].interpreter)
                self.findings.append(verdicts.stopped(name, self._device.explain(calls[-1].fault)))
                continue
            self._imitation.run(plan._replace(until=seen.allocations.index(calls[-1]) + 1))
            kernels = {
                each.index: kernels_of(self._device, each.resolver, each.model.graph)
                for each in interpreters
                if each.model and each.arena is arena
            }
            startups = {each.interpreter.index: self._startup(route, each, calls) for each in members}
            results: Iterator[tuple[Startup, Measurement | None, Invoked]]
            if arena.is_split or not all(each.succeeded for each in calls):
                results = self._unmeasured(members, startups, kernels)
            else:
                results = self._measured(
                    Trials(self._imitation, self._requests, plan, seen, arena.index), members, startups, route
                )
            for member, (startup, measurement, invoked) in zip(members, list(results), strict=True):
                run = _Shown(member, startup, measurement, invoked, kernels[member.interpreter.index])
                self.outcomes.append(self._outcome(route, plan, run))

    def _outcome(self, route: Route, plan: Plan, shown: _Shown) -> Outcome:
        member, startup, measurement, invoked, kernels = shown
        interpreter, label, names = member.interpreter, self._label(member.interpreter), self._device.names
        assert interpreter.model
        graph = interpreter.model.graph
        made = route.booted[interpreter.index] if route.booted else None
        is_own = bool(made and is_same(made.model, interpreter.model))
        if made and self._booted:
            startup = self._booted.startup(made, startup, is_own_model=is_own)
            if measurement or startup.is_split:
                most = partial(self._booted.attempt.image.frames.of_invoke, filter(None, kernels.values()))
                stack = self._booted.stack(made, None if is_own else measurement, most)
                startup = replace(startup, stack=stack)
        elif startup.followed and isinstance(plan.entry, int):
            stack_of = task_stack(
                self._imitation.setup, names, plan.entry, filter(None, kernels.values()), measurement
            )
            startup = replace(startup, stack=stack_of)
        # The boot has the word on the Invoke of the firmware's own model.
        findings = list(
            verdicts.of_model(label, startup, measurement, member, Invoked() if is_own else invoked)
        )
        wrong = {node.op: (node, kernel) for node, kernel in of_other_types(names, kernels, graph)}
        findings += (verdicts.of_other_type(label, *each) for each in wrong.values() if startup.followed)
        if made and self._booted:
            findings = list(self._booted.of_interpreter(label, made, startup, findings, is_own_model=is_own))
        else:
            findings = list(self._of_imitated(route, plan, shown, label, findings))
            findings += verdicts.of_stack(label, startup.stack, names.program) if startup.stack else ()
        return Outcome(*self._identify(interpreter), graph, startup, measurement, tuple(findings))

    def _of_imitated(
        self, route: Route, plan: Plan, shown: _Shown, label: str, findings: Sequence[Finding]
    ) -> Iterator[Finding]:
        """Yield the findings, with a doubt in place of a failure that the rest of the firmware may avoid."""
        not_run = self._imitation.setup.op_makers - route.seen.entered
        for each in findings:
            if not isinstance(each, Failure):
                is_judged = self._booted and self._booted.has_failed
                if not (is_judged and isinstance(each, Unverified) and each.kind in _OF_PLACES):
                    yield each
            elif (
                each.kind == "kernel-missing"
                and may_register(self._device.names, not_run, shown.startup.missing_ops)
            ) or (each.kind == "arena-too-small" and self._tries_again(plan, shown.allocation.interpreter)):
                yield verdicts.unproven(each, label)
            else:
                yield each
        if shown.allocation.interpreter.has_lost_resolver:
            yield verdicts.hazard(label, verdicts.LOST_RESOLVER)
        if self._booted and shown.startup.followed and not self._booted.has_failed:
            yield self._booted.not_reached(label)
        if not route.is_steady:
            yield verdicts.unsteady(label)

    def _tries_again(self, plan: Plan, failed: Interpreter) -> bool:
        """Whether the set-up makes the interpreter anew, with another arena, when AllocateTensors fails."""
        seen = self._imitation.run(plan._replace(sizes={failed.arena.index: None}, goes_on=True))
        later = seen.interpreters[failed.index + 1 :]
        return any(each.key[:2] == failed.key[:2] and each.arena.size != failed.arena.size for each in later)

    def _unmeasured(
        self, members: Sequence[Allocation], startups: dict[int, Startup], kernels: Mapping[int, _Kernels]
    ) -> Iterator[tuple[Startup, None, Invoked]]:
        for member in members:
            interpreter, startup = member.interpreter, startups[member.interpreter.index]
            if member.succeeded:
                yield replace(startup, allocates=interpreter.arena.is_split or None), None, Invoked()
                continue
            missing = tuple(op for op, kernel in kernels[interpreter.index].items() if kernel is None)
            log = (*member.log, *([str(member.fault)] if member.fault else []))
            yield replace(startup, allocates=False, missing_ops=missing, log=log), None, Invoked()

    def _measured(
        self, trials: Trials, members: Sequence[Allocation], startups: dict[int, Startup], route: Route
    ) -> Iterator[tuple[Startup, Measurement, Invoked]]:
        graphs = [each.interpreter.model.graph for each in trials.roomy if each.interpreter.model]
        minimum, arena = trials.minimum(partial(self._wanted.spare, graphs)), members[0].interpreter.arena
        allocates = trials.works(None) if arena.size else None
        log = tuple(line for each in trials.at(None) for line in each.log) if allocates is False else ()
        jobs = {
            each.interpreter.index: self._job(each.interpreter)
            for each in members
            if self._invokes(route, each)
        }
        invoked = {index: trials.invoke(minimum, index, job) for index, job in jobs.items()}
        if hungry := [index for index, each in invoked.items() if each.allocates]:
            roomy = [(index, jobs[index], trials.invoke(ROOMY, index, jobs[index])) for index in hungry]
            if sound := [each for each in roomy if each[2].inference]:
                minimum = trials.minimum_with_invoke(minimum, sound)
                allocates = allocates and trials.runs(None, sound)
                invoked |= {index: trials.invoke(minimum, index, job) for index, job, _ in sound}
        for index, job in jobs.items():
            if (inference := invoked[index].inference) and self._wanted.overlaps(job.graph):
                inference = replace(inference, spoiled=trials.spoiled(index, job))
                invoked[index] = invoked[index]._replace(inference=inference)
        last = trials.roomy[-1]
        is_tight = minimum == round_up(last.head + last.tail)
        for member in members:
            assert member.run and member.interpreter.model
            own = invoked.get(member.interpreter.index, Invoked())
            startup = replace(
                startups[member.interpreter.index],
                allocates=allocates,
                log=log or own.log,
                invoke_stopped=own.stopped,
                stand_ins=tuple(sorted(member.stand_ins | own.stand_ins)),
            )
            measurement = Measurement(
                core=startup.core,
                head=last.head,
                tail=last.tail,
                minimum=minimum,
                kernel_bytes=0,
                resource_variables=variables_of(member.interpreter.model.graph),
                allocate_stack=member.run.stack,
                inference=own.inference,
                overwrites_below=not is_tight and trials.overwrites(minimum - ALIGNMENT),
            )
            yield startup, measurement, own

    def _invokes(self, route: Route, member: Allocation) -> bool:
        """Whether Invoke is to be watched: for its figures, or because no boot has run it on this model."""
        interpreter, wanted = member.interpreter, self._wanted
        assert interpreter.model
        if wanted.invoke or (wanted.tries_plans and wanted.overlaps(interpreter.model.graph)):
            return True
        if not route.booted:
            return wanted.needs_invoke
        return not (wanted.replaces or is_same(route.booted[interpreter.index].model, interpreter.model))

    def _startup(self, route: Route, member: Allocation, calls: Sequence[Allocation]) -> Startup:
        program, interpreter = self._device.machine.program, member.interpreter
        arena, entry = interpreter.arena, route.plan.entry
        array = (
            symbol_at(program.objects, arena.address) if arena.address and arena.place == "static" else None
        )
        others = (
            each.interpreter.model.name
            for each in calls
            if each.interpreter.model and each.interpreter is not interpreter
        )
        return Startup(
            core=program.core,
            followed=not callable(entry),
            entry=self._device.machine.function_at(entry) if isinstance(entry, int) else "",
            arena=printable(plain_name(array.name)) if array else "",
            place=arena.place,
            size=arena.size,
            misalignment=-(arena.address or 0) % ALIGNMENT,
            room=array.address + array.size - (arena.address or 0) if array else None,
            in_psram=arena.in_psram,
            is_split=arena.is_split,
            shared_with=tuple(dict.fromkeys(others)),
        )

    def _own_given(self, interpreter: Interpreter) -> Given | None:
        pairs = zip(self._given, self._wanted.models, strict=True)
        matches = [
            (held, given) for held, given in pairs if interpreter.model and is_same(interpreter.model, held)
        ]
        unused = (given for held, given in matches if all(given.name != each.model for each in self.outcomes))
        exact = (given for held, given in matches if held is interpreter.model)
        return next(exact, None) or next(unused, None) or next((given for _, given in matches), None)

    def _identify(self, interpreter: Interpreter) -> tuple[str, int]:
        """Return the name of the interpreter's model, and how many interpreters that has with this one."""
        assert interpreter.model
        name = (self._own_given(interpreter) or interpreter.model).name
        return name, 1 + sum(each.model == name for each in self.outcomes)

    def _label(self, interpreter: Interpreter) -> str:
        return interpreter_label(*self._identify(interpreter))

    def _job(self, interpreter: Interpreter) -> Job:
        assert interpreter.model
        graph, given = interpreter.model.graph, self._own_given(interpreter)
        inputs = given.inputs if given and given.inputs else model_inputs(graph)
        return Job(graph, variables_of(graph), inputs, self._wanted.max_instructions)
