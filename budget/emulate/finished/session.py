"""Measure the models of a finished firmware, or other models in their place, and say what is in doubt."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from budget import progress
from budget.emulate.cpu import Trap
from budget.emulate.faults import Fault
from budget.emulate.finished import refusals, verdicts
from budget.emulate.finished.baked_outcome import BakedJudge
from budget.emulate.finished.boot.attempt import MOST_OF_INVOKE, Choices
from budget.emulate.finished.boot.image import BootImage, vector_table
from budget.emulate.finished.boot.replay import replayed_routes
from budget.emulate.finished.boot.search import boot
from budget.emulate.finished.boot.verdicts import Booted
from budget.emulate.finished.device import SLOT, Device
from budget.emulate.finished.held import Held, is_same
from budget.emulate.finished.imitation import ROOMY, Imitation, Interpreter, OutOfTime, Plan, Seen
from budget.emulate.finished.measuring import Measuring
from budget.emulate.finished.names import Names
from budget.emulate.finished.resolver import Supplied
from budget.emulate.finished.search import Route, Search
from budget.emulate.finished.setup_code import SetupCode
from budget.emulate.finished.task_stack import task_stack
from budget.emulate.finished.wanted import Given, Outcome, Wanted, variables_of
from budget.errors import BudgetError
from budget.files import MIB
from budget.linkmap.executable import RISCV, XTENSA, Executable
from budget.records.limits import Finding, Unverified
from budget.target import round_up

_KERNEL = re.compile(r"tflite::.*Eval\w*")


def run_firmware(program: Executable, wanted: Wanted) -> tuple[list[Outcome], list[Finding]]:
    """Run the program's own TFLM, and return an outcome for each interpreter, and what else was found."""
    core = refusals.true_core(program)
    if refused := refusals.refusal(program, core):
        return [], list(_with_stack(program, refused)) if core == refusals.HELIUM else [refused]
    try:
        device = _device(program)
        if not device.names.baked and (refused := refusals.without_interpreter(device.names)):
            return [], [refused]
        session = _Session(device, wanted)
        session.measure()
    except (Trap, Fault, OutOfTime) as error:
        return [], [refusals.not_run(str(error))]
    return session.outcomes, list(dict.fromkeys(session.findings))


def _device(program: Executable) -> Device:
    return Device(
        program, lambda count: progress.say(f"running the firmware: {count / 1e6:,.0f} M instructions")
    )


def _with_stack(program: Executable, refused: Unverified) -> Iterator[Finding]:
    """Yield the doubt for a firmware that cannot be run, with what its prologues show of its stack."""
    names = Names(program)
    kernels = (address for address, name in names.plain.items() if _KERNEL.fullmatch(name))
    stack = task_stack(SetupCode(names), names, program.addresses.get("main", 0), kernels)
    if stack is None:
        yield refused
        return
    bound = f"By the prologues, inference takes at most {stack.need:,} B of {stack.name}."
    yield replace(refused, fault=f"{refused.fault} {bound}")
    yield from verdicts.of_stack("Inference", stack, program)


def _as_held(model: Given, names: Names) -> Given:
    """Return the model, without what is known of its baking unless the firmware holds just that."""
    data = model.baking.data if model.baking else b""
    arrays = (names.program.read(code.address, len(data)) for code in names.baked if code.name == model.name)
    return model if data in arrays else model._replace(baking=None)


class _Session:
    def __init__(self, device: Device, wanted: Wanted) -> None:
        wanted = wanted._replace(models=[_as_held(model, device.names) for model in wanted.models])
        # A model of the name of a baked one is that one, unless it is meant to replace another.
        baked = {code.name for code in device.names.baked}
        others = [m for m in wanted.models if m.name not in baked or (wanted.replaces and not m.baking)]
        self._device, self._all_wanted = device, wanted._replace(replaces=wanted.replaces and bool(others))
        self._wanted = wanted = self._all_wanted._replace(models=others)
        self._imitation, self._supplied = Imitation(device), Supplied(device)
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
        self._booted = self._boot()
        self._measuring = Measuring(self._imitation, self._booted, wanted, self._given)
        self.outcomes, self.findings = self._measuring.outcomes, self._measuring.findings

    def measure(self) -> None:
        """Run the baked models and the interpreters, and fill in `outcomes` and `findings`."""
        names, wanted = self._device.names, self._all_wanted
        self.findings += self._booted.of_whole() if self._booted else ()
        # Beside baked models, an interpreter may be linked that nothing makes, or LTO may hide one.
        if not names.baked or self._imitation.setup.builders or self._imitation.held:
            if refused := refusals.without_interpreter(names):
                self.findings.append(refused)
            else:
                self._measure_interpreters()
        else:
            lacking = verdicts.no_interpreter if wanted.replaces else verdicts.not_held
            self.findings += (lacking(model.name) for model in self._wanted.models)
        listed = {model.name for model in wanted.models if model.baking}
        for code in (each for each in names.baked if each.name in listed or not wanted.replaces):
            self.outcomes.append(BakedJudge(_device(names.program), code, self._booted, wanted).outcome())

    def _measure_interpreters(self) -> None:
        """Find the interpreters, and run the wanted models on them."""
        standby = next(iter(self._given), None)
        start = Plan(None, standby=standby, variables=variables_of(standby.graph) if standby else 0)
        replayed = replayed_routes(self._imitation, self._booted.attempt) if self._booted else ()
        search = Search(self._imitation, start, replayed)
        places = [(route, each) for route in search.routes for each in route.interpreters]
        if self._wanted.replaces:
            for model, given in zip(self._given, self._wanted.models, strict=True):
                self._replace(model, self._choose(places, given), search)
            return
        for route in search.routes:
            if known := [each for each in route.interpreters if each.own]:
                self._measuring.measure(route, route.plan, route.seen, known)
        left = self._run_given(places, search)
        has_failed = any(each.startup.allocates is False for each in self.outcomes)
        if not has_failed:
            for model in left:
                self._replace(model, next((place for place in places if not place[1].own), None), search)
        if self._device.refused and all(each.arena.place == "unknown" for _, each in places):
            self.findings.append(verdicts.without_psram(max(self._device.refused)))
        if not self.outcomes and not self.findings:
            self.findings.append(verdicts.no_model())
        elif places and not has_failed:
            names = sorted(filter(None, map(self._device.machine.function_at, search.unreached)))
            self.findings += verdicts.unreached(
                names, any(route.seen.is_cut_short for route in search.routes)
            )

    def _boot(self) -> Booted | None:
        """Boot the firmware from its reset vector, if it is for a Cortex-M and has one."""
        program, imitation = self._device.names.program, self._imitation
        if program.core in (RISCV, XTENSA) or (vectors := vector_table(program)) is None:
            return None
        bakings = {model.name: model.baking for model in self._all_wanted.models if model.baking}
        image = BootImage(self._device.names, imitation.setup, imitation.held, vectors, bakings)
        try:
            return Booted(
                boot(image, Choices(most_of_invoke=self._wanted.max_instructions or MOST_OF_INVOKE))
            )
        except (Trap, Fault):  # its memory cannot be laid out
            return None

    def _run_given(self, places: list[tuple[Route, Interpreter]], search: Search) -> list[Held]:
        """Run each given model that no interpreter has. Return the firmware's own that are still not run."""
        run = [each.own for _, each in places if each.own]
        left = [each for each in self._imitation.held if not any(is_same(each, other) for other in run)]
        open_place = next((place for place in places if not place[1].own), None)
        for model, given in zip(self._given, self._wanted.models, strict=True):
            if any(is_same(each, model) for each in run):
                continue
            is_held = any(is_same(each, model) for each in left)
            left = [each for each in left if not is_same(each, model)]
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
        variables = variables_of(model.graph)
        if place:
            route, index = place[0], place[1].index
            plan = route.plan._replace(models={**route.plan.models, index: model}, variables=variables)
        else:
            plan, index = Plan(self._supplied.entry(model.graph, variables), standby=model), -1
            route = Route(plan, Seen(), ())
        seen = self._imitation.run(plan)
        own = [each for each in seen.interpreters if each.model is model and index in (each.index, -1)]
        is_answered = any(each.interpreter in own and each.has_answer for each in seen.allocations)
        if is_answered:
            self._measuring.measure(route, plan, seen, own)
        runs = (seen,) if place else (*search.stopped, seen)
        fault = next((call.fault for each in runs for call in each.allocations if not call.has_answer), None)
        if fault or not is_answered:
            fault = fault or seen.fault
            why = self._device.explain(fault) if fault else "the set-up ended before it"
            self.findings.append(verdicts.stopped(model.name, why))
