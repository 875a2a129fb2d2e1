"""What a run of a firmware shows to be broken, and what it leaves in doubt."""

from collections.abc import Iterator, Sequence

from budget.emulate.finished.imitation import Allocation
from budget.emulate.finished.refusals import KEEP, OTHERWISE
from budget.emulate.finished.task_stack import stack_unit
from budget.emulate.finished.trials import Invoked
from budget.errors import listed, printable
from budget.linkmap.executable import Executable
from budget.model.graph import Node
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import PLACES, Measurement, Stack, Startup
from budget.target import ALIGNMENT, round_up
from budget.units import format_bytes

LOST_RESOLVER = "its resolver was a local of a function that has returned"
TAKEN_ARENA = "another interpreter has since been given the same arena"
AGAINST_HAZARDS = "Make the resolver static, and give interpreters that share an arena one MicroAllocator."
AGAINST_TRAPS = "Generate for this model too, and link. If you have, set 'specialise: on'."
AGAINST_OVERWRITING = "Call its AllocateTensors again whenever another model has used its arena."

_SHOWN = 4
_PLAINER = f"Make the interpreter in one function, from a model and an arena that are constants. {KEEP}"


def of_model(
    name: str, startup: Startup, found: Measurement | None, allocation: Allocation, invoked: Invoked
) -> Iterator[Finding]:
    """Yield the failures and the doubts that follow from one interpreter's run."""
    if allocation.hardware:
        fault = f"AllocateTensors uses hardware at 0x{allocation.hardware[0]:08x}, which read as zeros."
        yield Unverified("run-needs-hardware", f"{name}: {fault}", OTHERWISE, subject=name)
    if found is None and startup.allocates is False:
        yield from _refused(name, startup, is_sure=startup.followed and not allocation.hardware)
        return
    if not startup.booted:
        yield from _of_imitated_arena(name, startup, allocation)
    elif startup.place == "fixed":
        fault = f"{name}: its arena of {startup.size:,} B is at 0x{startup.address:08x}, outside the link."
        yield Unverified(
            "arena-not-reserved", fault, "Make it a static array, in a section for that memory.", subject=name
        )
    if found:
        yield from _room(name, startup, found)
    stopped = f"{invoked.stopped}{log_of(invoked.log)}"
    if invoked.is_refused:
        fault = f"{name}: Invoke fails in the firmware{log_of(invoked.log)}"
        yield Failure("model-refused", fault, "Change the model, or its kernels.")
    elif invoked.is_trap:
        yield Failure("crash", f"{name}: Invoke crashes: {stopped}", AGAINST_TRAPS)
    elif not invoked.is_emulators_limit:
        fix = "If the kernel needs real data, give the model with --input."
        yield Unverified("kernel-fault", f"{name}: Invoke stopped: {stopped}", fix, subject=name)


def of_stack(name: str, stack: Stack, program: Executable) -> Iterator[Finding]:
    """Yield a failure if a stack is too small for what it was seen to hold, or a doubt if it may be."""
    if stack.usable is None or stack.need + stack.handlers <= stack.usable:
        return
    parts = f"{stack.peak:,} B at its peak, {stack.interrupt:,} B for an interrupt"
    parts += f", {stack.scheduler:,} B for the scheduler" if stack.scheduler else ""
    sizes = f"{name}: {stack.name} has {stack.usable:,} usable bytes"
    more = round_up(stack.need + stack.handlers - stack.usable, 8)
    fix = f"Give it {more:,} B more, so that at least {stack.usable + more:,} B are usable."
    if stack.scheduler and (unit := stack_unit(program) or 1) > 1:  # only a task's stack has that share
        fix += f" xTaskCreate counts words, so add {more // unit:,} to its size there."
    if stack.need > stack.usable and not stack.at_most:
        yield Failure("stack-too-small", f"{sizes}, and needs {stack.need:,} B: {parts}.", fix)
    else:
        parts += f", about {stack.handlers:,} B for its handler" if stack.handlers else ""
        fault = f"{sizes}, and may need {stack.need + stack.handlers:,} B: {parts}."
        yield Unverified("stack-tight", fault, fix, subject=name)


def of_other_type(name: str, node: Node, kernel: str) -> Failure:
    """Return the failure for a node that the resolver gives a kernel for other types."""
    fault = f"{name}: {node.place} gets the kernel {kernel}, which is for other types, and goes wrong."
    return Failure("kernel-missing", fault, f"Register the general {printable(node.op)}.")


def hazard(name: str, what: str, cure: str = AGAINST_HAZARDS) -> Unverified:
    """Return the doubt for an interpreter that is used wrongly, although no crash was seen."""
    return Unverified("unproven", f"{name}: Invoke may go wrong, since {what}.", cure, subject=name)


def without_psram(size: int) -> Failure:
    """Return the failure for a set-up that gets no arena, since it asks for PSRAM that is never started."""
    fault = f"The set-up asks for {size:,} B of PSRAM, and the firmware is built without support for it."
    return Failure("heap-too-small", fault, "Turn on CONFIG_SPIRAM, or take the arena from internal RAM.")


def unproven(failure: Failure, subject: str) -> Unverified:
    """Return the doubt for a failure that may be the result of a guess about the board."""
    fault = f"{failure.fault} That is not proven, since the run had to guess."
    return Unverified("unproven", fault, f"{failure.fix} Or check it on the device.", subject=subject)


def _of_imitated_arena(name: str, startup: Startup, allocation: Allocation) -> Iterator[Unverified]:
    if not startup.followed:
        fault = "the set-up could not be followed, so its resolver, allocator and arena are unknown."
        yield Unverified(
            "setup-not-followed", f"{name}: {fault} It ran with every linked kernel.", _PLAINER, subject=name
        )
    elif startup.is_split:
        pass  # it is judged with the settings, in `rules.after_run`
    elif startup.size is None or startup.place == "unknown":
        yield Unverified(
            "setup-not-followed", f"{name}: its arena is settled at run time.", OTHERWISE, subject=name
        )
    elif startup.place != "static":
        fault = f"{name}: its arena of {startup.size:,} B is {PLACES[startup.place]}, which may not hold it."
        fix = "Make it a static array, in RAM."
        if startup.place == "heap":
            yield Unverified("arena-on-heap", fault, fix, subject=name)
        else:
            yield Unverified("arena-not-reserved", fault, fix, subject=name)
    if allocation.heap:
        fault = f"its kernels take {format_bytes(allocation.heap)} of the heap, where there may be no room."
        yield Unverified("arena-not-reserved", f"{name}: {fault}", OTHERWISE, subject=name)


def _refused(name: str, startup: Startup, *, is_sure: bool) -> Iterator[Finding]:
    ops = listed([printable(op) for op in startup.missing_ops], _SHOWN)
    if ops and startup.followed:
        fault = f"{name}: the firmware's resolver lacks {ops}{log_of(startup.log)}"
        yield Failure("kernel-missing", fault, "Add each to the resolver, or use the generated one.")
    elif ops:
        yield Failure(
            "kernel-missing",
            f"{name}: the firmware has no registration for {ops}.",
            "Add each to the resolver.",
        )
    elif is_sure:
        arena = "its two arenas" if startup.is_split else "an arena of any size"
        fault = f"{name}: AllocateTensors fails in {arena}{log_of(startup.log)}"
        yield Failure("model-refused", fault, "Change the model, or the firmware's TFLM.")
    else:
        yield stopped(
            name, f"AllocateTensors fails, perhaps for want of the real set-up{log_of(startup.log)[:-1]}"
        )


def _room(name: str, startup: Startup, found: Measurement) -> Iterator[Failure]:
    size, what = startup.size or 0, f"'{startup.arena}'" if startup.arena else "its arena"
    if startup.room is not None and startup.room < size:
        fault = f"{name}: TFLM is told that {what} has {size:,} B, but it has {startup.room:,} B."
        yield Failure(
            "arena-too-small", fault, f"Give it its true size, and at least {format_bytes(found.minimum)}."
        )
    elif startup.allocates is False:
        fault = f"{name}: {what} has {size:,} B, and the measured minimum is {found.minimum:,} B"
        fix = f"Set it to at least {format_bytes(found.minimum)}"
        if startup.misalignment:
            fix += f" and align it to {ALIGNMENT}, or else to {format_bytes(found.minimum + ALIGNMENT)}"
        yield Failure("arena-too-small", fault + log_of(startup.log), f"{fix}.")


def log_of(lines: Sequence[str]) -> str:
    """Return the end of a sentence: a full stop, and the first lines of TFLM's log if there are any."""
    return f". TFLM's log: {' / '.join(line.rstrip('.') for line in lines[:_SHOWN])}." if lines else "."


def stopped(name: str, why: str) -> Unverified:
    """Return the doubt for a model whose run stopped before TFLM gave an answer."""
    return Unverified("not-run", f"{name}: the run stopped: {why}.", OTHERWISE, subject=name)


def no_model() -> Unverified:
    """Return the doubt for a firmware in which no model was found."""
    return Unverified(
        "not-run",
        "The firmware holds no model that can be read.",
        "Name the one that it loads.",
        subject="model",
    )


def not_held(name: str) -> Unverified:
    """Return the doubt for a model of the user's whose bytes are not in the firmware."""
    fault = f"{name}: the firmware does not hold this model, so it was not run."
    return Unverified(
        "model-differs", fault, "Link it, or name the file that the firmware was made from.", subject=name
    )


def no_interpreter(name: str) -> Failure:
    """Return the failure for a model that is tried on a firmware in which every model is baked."""
    fault = f"{name}: the firmware holds only baked models, and no interpreter that could run another."
    return Failure("model-refused", fault, "Link the firmware again with this model.")


def unsteady(name: str) -> Unverified:
    """Return the doubt for an arena whose size changes with what a skipped call returns."""
    fault = f"{name}: the size of its arena depends on a call that cannot be run."
    return Unverified("setup-not-followed", fault, OTHERWISE, subject=name)


def unreached(functions: Sequence[str], is_cut_short: bool) -> Iterator[Unverified]:
    """Yield the doubts for the interpreters and the arenas that no run got to."""
    if functions:
        fault = f"An interpreter is made in {listed(functions, _SHOWN)}, where the run did not get."
        yield Unverified("setup-not-followed", fault, _PLAINER, subject=functions[0])
    if is_cut_short:
        yield Unverified(
            "setup-not-followed", "The firmware has more arenas than were run.", OTHERWISE, subject="arenas"
        )
