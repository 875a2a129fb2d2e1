"""Measure the models of a finished firmware, or other models in their place, and say what is in doubt."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget import progress
from budget.emulate.cpu import Trap
from budget.emulate.faults import Fault
from budget.emulate.finished import refusals, verdicts
from budget.emulate.finished.device import SLOT, Device
from budget.emulate.finished.held import Held
from budget.emulate.finished.inference import Requests
from budget.emulate.finished.rehearsal import ROOMY, Allocation, Interpreter, OutOfTime, Plan, Rehearsal, Seen
from budget.emulate.finished.resolver import Supplied, missing_ops
from budget.emulate.finished.search import Route, Search
from budget.emulate.finished.trials import Invoked, Trials
from budget.emulate.inputs import model_inputs
from budget.emulate.runner import Job
from budget.errors import BudgetError, printable
from budget.files import MIB
from budget.linkmap.executable import Executable, symbol_at
from budget.model.graph import Graph
from budget.names import interpreter_label
from budget.records.limits import Finding
from budget.records.measurement import Measurement, Startup
from budget.symbols import plain_name
from budget.target import ALIGNMENT, round_up


class Given(NamedTuple):
    """A model of the user's."""

    name: str
    graph: Graph
    inputs: tuple[bytes, ...] = ()
    symbol: str | None = None  # of the firmware's model that it is to replace
    is_outside: bool = False  # the firmware loads it, perhaps in place of one of its own


class Outcome(NamedTuple):
    """What one interpreter did."""

    model: str
    interpreter: int  # counted from 1 among those of this model
    graph: Graph
    startup: Startup
    measurement: Measurement | None
    findings: tuple[Finding, ...]


class Wanted(NamedTuple):
    """What the caller asks of a run of the firmware."""

    models: Sequence[Given] = ()
    replaces: bool = False  # they take the place of the firmware's own; otherwise they should be among those
    invoke: bool = True
    max_instructions: int | None = None
    overlaps: Callable[[Graph], bool] = lambda graph: False  # whether its plan has to be tried without


def run_firmware(program: Executable, wanted: Wanted) -> tuple[list[Outcome], list[Finding]]:
    """Run the program's own TFLM, and return an outcome for each interpreter, and what else was found."""
    if refused := refusals.refusal(program):
        return [], [refused]
    try:
        device = Device(
            program, lambda count: progress.say(f"running the firmware: {count / 1e6:,.0f} M instructions")
        )
        if refused := refusals.without_interpreter(device.names):
            return [], [refused]
        session = _Session(device, wanted)
        session.measure()
    except (Trap, Fault, OutOfTime) as error:
        return [], [refusals.not_run(str(error))]
    return session.outcomes, list(dict.fromkeys(session.findings))


def _variables(graph: Graph) -> int:
    handles = (node.options for node in graph.nodes if node.op == "VAR_HANDLE")
    return len({(each.get("container"), each.get("shared_name")) for each in handles})


class _Session:
    def __init__(self, device: Device, wanted: Wanted) -> None:
        self._device, self._wanted = device, wanted
        self._rehearsal, self._requests, self._supplied = (
            Rehearsal(device),
            Requests(device),
            Supplied(device),
        )
        self.outcomes: list[Outcome] = []
        self.findings: list[Finding] = []
        self._given: list[Held] = []
        address = device.models
        for model in wanted.models:
            if address + len(model.graph.data) > device.models + SLOT:
                raise BudgetError(
                    f"the models take more than {SLOT // MIB} MiB", file=model.graph.source, fix="Give fewer."
                )
            device.machine.load(address, model.graph.data)
            self._given.append(Held(address, model.name, model.graph))
            address = round_up(address + len(model.graph.data), MIB // 16)

    def measure(self) -> None:
        """Find the interpreters, run the wanted models on them, and fill in `outcomes` and `findings`."""
        standby = next(iter(self._given), None)
        start = Plan(None, standby=standby, variables=_variables(standby.graph) if standby else 0)
        search = Search(self._rehearsal, start)
        places = [(route, each) for route in search.routes for each in route.interpreters]
        if self._wanted.replaces:
            for model, given in zip(self._given, self._wanted.models, strict=True):
                self._replace(model, self._choose(places, given), search)
            return
        for route in search.routes:
            if known := [each for each in route.interpreters if each.own]:
                self._measure_route(route, route.plan, route.seen, known)
        left = self._run_given(places, search)
        has_failed = any(each.startup.allocates is False for each in self.outcomes)
        if not has_failed:
            for model in left:
                self._replace(model, next((place for place in places if not place[1].own), None), search)
        if not self.outcomes and not self.findings:
            self.findings.append(verdicts.no_model())
        elif places and not has_failed:
            names = sorted(filter(None, map(self._device.machine.function_at, search.unreached)))
            self.findings += verdicts.unreached(
                names, any(route.seen.is_cut_short for route in search.routes)
            )

    def _run_given(self, places: list[tuple[Route, Interpreter]], search: Search) -> list[Held]:
        """Run each given model that no interpreter has. Return the firmware's own that are still not run."""
        run = [each.own for _, each in places if each.own]
        left = [each for each in self._rehearsal.held if not any(_is_same(each, other) for other in run)]
        open_place = next((place for place in places if not place[1].own), None)
        for model, given in zip(self._given, self._wanted.models, strict=True):
            if any(_is_same(each, model) for each in run):
                continue
            is_held = any(_is_same(each, model) for each in left)
            left = [each for each in left if not _is_same(each, model)]
            if given.is_outside and not open_place:
                self._replace(model, self._choose(places, given), search)
            elif places and not open_place and not is_held:
                self.findings.append(verdicts.not_held(model.name))
            else:
                self._replace(model, open_place, search)
        return left

    def _choose(
        self, places: list[tuple[Route, Interpreter]], model: Given
    ) -> tuple[Route, Interpreter] | None:
        """Return the interpreter that a model of the user's is meant for, or None if there is none at all."""
        names = list(dict.fromkeys(each.own.name for _, each in places if each.own))
        named = [
            p for p in places if p[1].own and model.symbol in (p[1].own.name, p[1].own.name.split("::")[-1])
        ]
        same = [p for p in places if p[1].own and p[1].own.graph.data.startswith(model.graph.data)]
        found = named or same or (places if len(names) <= 1 else [])
        if places and not found:
            raise BudgetError(
                f"the firmware runs several models, and nothing says which {model.name} is to replace",
                file=model.graph.source,
                fix=f"Name one with 'symbols: {{model: NAME}}' or --model-symbol: {', '.join(names)}.",
            )
        return min(found, key=lambda place: place[1].arena.size or ROOMY, default=None)

    def _replace(self, model: Held, place: tuple[Route, Interpreter] | None, search: Search) -> None:
        """Run a model on that interpreter, or else on one of ours."""
        variables = _variables(model.graph)
        if place:
            route, index = place[0], place[1].index
            plan = route.plan._replace(models={index: model}, variables=variables)
        else:
            plan, index = Plan(self._supplied.entry(model.graph, variables), standby=model), -1
            route = Route(plan, Seen(), ())
        seen = self._rehearsal.run(plan)
        own = [each for each in seen.interpreters if each.model is model and index in (each.index, -1)]
        is_answered = any(each.interpreter in own and each.has_answer for each in seen.allocations)
        if is_answered:
            self._measure_route(route, plan, seen, own)
        runs = (seen,) if place else (*search.stopped, seen)
        fault = next((call.fault for each in runs for call in each.allocations if not call.has_answer), None)
        if fault or not is_answered:
            fault = fault or seen.fault
            why = self._device.explain(fault) if fault else "the set-up ended before it"
            self.findings.append(verdicts.stopped(model.name, why))

    def _measure_route(
        self, route: Route, plan: Plan, seen: Seen, interpreters: Sequence[Interpreter]
    ) -> None:
        for arena in {each.arena.index: each.arena for each in interpreters}.values():
            calls = [each for each in seen.allocations if each.interpreter.arena is arena]
            last = {each.interpreter.index: each for each in calls}
            members = [last[each.index] for each in interpreters if each.index in last]
            if not all(each.has_answer for each in calls):
                assert calls[-1].fault and calls[-1].interpreter.model
                name = self._label(calls[-1].interpreter)
                self.findings.append(verdicts.stopped(name, self._device.explain(calls[-1].fault)))
                continue
            startups = {each.interpreter.index: self._startup(route, each, calls) for each in members}
            results: Iterator[tuple[Startup, Measurement | None, Invoked]]
            if arena.is_split or not all(each.succeeded for each in calls):
                results = self._unmeasured(plan, seen, members, startups)
            else:
                results = self._measured(
                    Trials(self._rehearsal, self._requests, plan, seen, arena.index), members, startups
                )
            for member, (startup, measurement, invoked) in zip(members, list(results), strict=True):
                assert member.interpreter.model
                name, number = self._identify(member.interpreter)
                label = self._label(member.interpreter)
                findings = list(verdicts.of_model(label, startup, measurement, member, invoked))
                if not route.is_steady:
                    findings.append(verdicts.unsteady(label))
                graph = member.interpreter.model.graph
                self.outcomes.append(Outcome(name, number, graph, startup, measurement, tuple(findings)))

    def _unmeasured(
        self, plan: Plan, seen: Seen, members: Sequence[Allocation], startups: dict[int, Startup]
    ) -> Iterator[tuple[Startup, None, Invoked]]:
        for member in members:
            interpreter, startup = member.interpreter, startups[member.interpreter.index]
            if member.succeeded:
                yield replace(startup, allocates=interpreter.arena.is_split or None), None, Invoked()
                continue
            assert interpreter.model
            self._rehearsal.run(plan._replace(until=len(seen.allocations)))
            missing = missing_ops(self._device, interpreter.resolver, interpreter.model.graph)
            log = (*member.log, *([str(member.fault)] if member.fault else []))
            yield replace(startup, allocates=False, missing_ops=missing, log=log), None, Invoked()

    def _measured(
        self, trials: Trials, members: Sequence[Allocation], startups: dict[int, Startup]
    ) -> Iterator[tuple[Startup, Measurement, Invoked]]:
        minimum, arena = trials.minimum(), members[0].interpreter.arena
        allocates = trials.works(None) if arena.size else None
        log = tuple(line for each in trials.at(None) for line in each.log) if allocates is False else ()
        jobs = {
            each.interpreter.index: self._job(each.interpreter) for each in members if self._wanted.invoke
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
                resource_variables=_variables(member.interpreter.model.graph),
                allocate_stack=member.run.stack,
                inference=own.inference,
                overwrites_below=not is_tight and trials.overwrites(minimum - ALIGNMENT),
            )
            yield startup, measurement, own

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
            is_split=arena.is_split,
            shared_with=tuple(dict.fromkeys(others)),
        )

    def _own_given(self, interpreter: Interpreter) -> Given | None:
        pairs = zip(self._given, self._wanted.models, strict=True)
        matches = [
            (held, given) for held, given in pairs if interpreter.model and _is_same(interpreter.model, held)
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
        return Job(graph, _variables(graph), inputs, self._wanted.max_instructions)


def _is_same(array: Held, model: Held) -> bool:
    """Whether the array starts with the model's bytes.

    An array may be longer than its model: a map does not show where a symbol ends.
    """
    return array.graph.data.startswith(model.graph.data)
