"""What a run of a firmware shows to be broken, and what it leaves in doubt."""

from collections.abc import Iterator, Sequence

from budget.emulate.finished.refusals import KEEP, OTHERWISE
from budget.emulate.finished.rehearsal import Allocation
from budget.emulate.finished.trials import Invoked
from budget.errors import listed, printable
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import PLACES, Measurement, Startup
from budget.target import ALIGNMENT
from budget.units import format_bytes

_SHOWN = 4
_PLAINER = f"Make the interpreter in one function, from a model and an arena that are constants. {KEEP}"


def of_model(
    name: str, startup: Startup, found: Measurement | None, allocation: Allocation, invoked: Invoked
) -> Iterator[Finding]:
    """Yield the failures and the doubts that follow from one interpreter's run."""
    if allocation.hardware:
        fault = f"AllocateTensors uses hardware at 0x{allocation.hardware[0]:08x}, which read as zeros."
        yield Unverified("run-needs-hardware", f"{name}: {fault}", OTHERWISE)
    if found is None and startup.allocates is False:
        yield from _refused(name, startup, is_sure=startup.followed and not allocation.hardware)
        return
    if not startup.followed:
        fault = "the set-up could not be followed, so its resolver, allocator and arena are unknown."
        yield Unverified("setup-not-followed", f"{name}: {fault} It ran with every linked kernel.", _PLAINER)
    elif startup.is_split:
        pass  # it is judged with the settings, in `rules.after_run`
    elif startup.size is None:
        yield Unverified(
            "setup-not-followed", f"{name}: the size of its arena is settled at run time.", OTHERWISE
        )
    elif startup.place != "static":
        fault = f"{name}: its arena of {startup.size:,} B is {PLACES[startup.place]}, which may not hold it."
        fix = "Make it a static array, in RAM."
        is_heap = startup.place == "heap"
        yield (
            Unverified("arena-on-heap", fault, fix)
            if is_heap
            else Unverified("arena-not-reserved", fault, fix)
        )
    if allocation.heap:
        fault = f"its kernels take {format_bytes(allocation.heap)} of the heap, where there may be no room."
        yield Unverified("arena-not-reserved", f"{name}: {fault}", OTHERWISE)
    if found:
        yield from _room(name, startup, found)
    if invoked.is_refused:
        yield Failure(
            "model-refused",
            f"{name}: Invoke fails in the firmware{_log(invoked.log)}",
            "Change the model, or its kernels.",
        )
    elif not invoked.is_emulators_limit:
        fix = "If the kernel needs real data, give the model with --input."
        yield Unverified("kernel-fault", f"{name}: Invoke stopped: {invoked.stopped}{_log(invoked.log)}", fix)


def _refused(name: str, startup: Startup, *, is_sure: bool) -> Iterator[Finding]:
    ops = listed([printable(op) for op in startup.missing_ops], _SHOWN)
    if ops and startup.followed:
        fault = f"{name}: the firmware's resolver lacks {ops}{_log(startup.log)}"
        yield Failure("kernel-missing", fault, "Add each to the resolver, or use the generated one.")
    elif ops:
        yield Failure(
            "kernel-missing",
            f"{name}: the firmware has no registration for {ops}.",
            "Add each to the resolver.",
        )
    elif is_sure:
        arena = "its two arenas" if startup.is_split else "an arena of any size"
        fault = f"{name}: AllocateTensors fails in {arena}{_log(startup.log)}"
        yield Failure("model-refused", fault, "Change the model, or the firmware's TFLM.")
    else:
        yield stopped(
            name, f"AllocateTensors fails, perhaps for want of the real set-up{_log(startup.log)[:-1]}"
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
        yield Failure("arena-too-small", fault + _log(startup.log), f"{fix}.")


def _log(lines: Sequence[str]) -> str:
    """Return the end of a sentence: a full stop, and the first lines of TFLM's log if there are any."""
    return f". TFLM's log: {' / '.join(line.rstrip('.') for line in lines[:_SHOWN])}." if lines else "."


def stopped(name: str, why: str) -> Unverified:
    """Return the doubt for a model whose run stopped before TFLM gave an answer."""
    return Unverified("not-run", f"{name}: the run stopped: {why}.", OTHERWISE)


def no_model() -> Unverified:
    """Return the doubt for a firmware in which no model was found."""
    return Unverified(
        "not-run", "The firmware holds no model that can be read.", "Name the one that it loads."
    )


def not_held(name: str) -> Unverified:
    """Return the doubt for a model of the user's whose bytes are not in the firmware."""
    fault = f"{name}: the firmware does not hold this model, so it was not run."
    return Unverified("model-differs", fault, "Link it, or name the file that the firmware was made from.")


def unsteady(name: str) -> Unverified:
    """Return the doubt for an arena whose size changes with what a skipped call returns."""
    fault = f"{name}: the size of its arena depends on a call that cannot be run."
    return Unverified("setup-not-followed", fault, OTHERWISE)


def unreached(functions: Sequence[str], is_cut_short: bool) -> Iterator[Unverified]:
    """Yield the doubts for the interpreters and the arenas that no run got to."""
    if functions:
        fault = f"An interpreter is made in {listed(functions, _SHOWN)}, where the run did not get."
        yield Unverified("setup-not-followed", fault, _PLAINER)
    if is_cut_short:
        yield Unverified("setup-not-followed", "The firmware has more arenas than were run.", OTHERWISE)
