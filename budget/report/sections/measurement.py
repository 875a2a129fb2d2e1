"""The blocks of a measurement on the emulated core."""

from collections.abc import Iterator

from msgspec.structs import replace

from budget.errors import listed
from budget.records.layers import node_name
from budget.records.measurement import PLACES, Inference, Measurement, Stack, Startup
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Lines, Table
from budget.units import format_bytes

_RESOLVERS = {
    "same": "the generated resolver gives the same outputs as the general kernels",
    "different": "the generated resolver's outputs DIFFER from those of the general kernels",
    "unspecialised": "the generated resolver registers the general kernels, so their outputs are the same",
}


def blocks(report: Report) -> Iterator[Block]:
    """Yield what each model's run found. A report without a link also gets each node's instructions."""
    for model in report.models or ():
        found, startup, in_gate = model.measurement, model.startup, bool(report.components)
        if startup:
            title = f"{model.name}: run in the firmware, on an emulated {startup.core}"
            # The gate's facts may be folded away, so it has the stack and the skipped calls as sentences.
            rest = replace(startup, stack=None, left_out=()) if in_gate else startup
            yield Facts(title, list(_of_firmware(rest, found)), detail=in_gate)
        elif found:
            title = f"{model.name}: measured on an emulated {found.core}"
            yield Facts(title, list(_of_library(found)), detail=in_gate)
        if in_gate and startup and (lines := list(run_in_words(model.name, startup))):
            yield Lines(lines)
        if found and found.inference and found.inference.nodes and not in_gate:
            yield _nodes(model.name, found.inference)


def run_in_words(name: str, startup: Startup) -> Iterator[str]:
    """Yield what every report says of a firmware's run: the stack, and the calls that were left out."""
    if startup.stack:
        yield f"{name}: it runs on {stack_in_words(startup.stack)}."
    if startup.left_out:
        yield f"{name}: the boot left out {', '.join(startup.left_out)}, for want of the board."


def stack_in_words(stack: Stack) -> str:
    """Return a stack's name, its size and what it has to hold, as part of a sentence."""
    size = "an unknown size" if stack.usable is None else format_bytes(stack.usable)
    parts = (
        f"peak {stack.peak:,} B",
        f"interrupt {stack.interrupt:,} B" if stack.interrupt else "",
        f"scheduler {stack.scheduler:,} B" if stack.scheduler else "",
    )
    need = f"{'at most ' if stack.at_most else ''}{format_bytes(stack.need)}"
    return f"{stack.name}, which has {size} and needs {need} ({', '.join(filter(None, parts))})"


def _of_library(found: Measurement) -> Iterator[tuple[str, str]]:
    computed = "cannot be computed" if found.computed is None else f"computed: {format_bytes(found.computed)}"
    yield (
        "arena",
        f"{format_bytes(found.minimum)} ({'as computed' if found.computed == found.minimum else computed})",
    )
    yield from _calls(found)
    if found.inference and found.inference.resolver != "own":
        yield "resolver", _RESOLVERS.get(found.inference.resolver, found.inference.resolver)


def _of_firmware(startup: Startup, found: Measurement | None) -> Iterator[tuple[str, str]]:
    followed = f"followed from {startup.entry or 'the static constructors'}"
    followed = "booted from the reset vector" if startup.booted else followed
    yield "set-up", followed if startup.followed else "not followed: a resolver and an arena were supplied"
    if startup.size:
        facts = (
            startup.arena,
            f"{format_bytes(startup.size)} {PLACES.get(startup.place, startup.place)}",
            "in PSRAM" if startup.in_psram else "",
            f"{startup.misalignment} B lost to alignment" if startup.misalignment else "",
            f"shared with {', '.join(startup.shared_with)}" if startup.shared_with else "",
        )
        yield "arena", ", ".join(filter(None, facts))
    if startup.allocates is not None:
        yield "start", "AllocateTensors succeeds" if startup.allocates else "the firmware FAILS"
    yield from (("log", line) for line in startup.log)
    if startup.stack:
        yield "thread", stack_in_words(startup.stack)
    if found:
        yield from _calls(found)
    if startup.invoked and not (found and found.inference):
        yield "Invoke", "succeeds"
    if startup.left_out:
        yield "skipped", ", ".join(startup.left_out)
    if startup.invoke_stopped:
        yield "Invoke", f"not run to its end: {startup.invoke_stopped}"
    if startup.stand_ins:
        yield (
            "left out",
            f"the stack and the instructions of {listed(startup.stand_ins, 3)}, which the host ran",
        )


def _calls(found: Measurement) -> Iterator[tuple[str, str]]:
    inference = found.inference
    stack = f"{format_bytes(found.allocate_stack)} in AllocateTensors"
    if inference is None:
        yield "stack", stack
        return
    stack = f"{stack}, " if found.allocate_stack else ""
    stack += f"{format_bytes(inference.stack)} in Invoke"
    if inference.generated_stack not in (None, inference.stack):
        stack += f" ({inference.generated_stack:,} B with the generated resolver's specialised kernels)"
    yield "stack", stack
    yield "Invoke", f"{inference.instructions:,} instructions"
    if found.estimated_seconds is not None:
        yield "time", _time(found.estimated_seconds * 1000, *found.cycles)
    overruns = f"{len(inference.overruns)}, listed below" if inference.overruns else "none"
    why = "" if inference.nodes else ": the nodes cannot be told apart"
    yield "overruns", overruns if inference.watched else f"not watched{why}"


def _time(milliseconds: float, low: float, high: float) -> str:
    span = f"{milliseconds * low:,.2f} to {milliseconds * high:,.2f} ms"
    return f"{span} (estimate: the board's clock, {low:g} to {high:g} cycles each)"


def _nodes(name: str, inference: Inference) -> Table:
    def row(label: str, instructions: int, macs: int | None) -> tuple[Cell, ...]:
        share = f"{instructions / inference.instructions:.1%}"
        return label, instructions, share, macs, f"{instructions / macs:.1f}" if macs else None

    rows = [
        row(
            node_name(n.subgraph, n.node, n.op) + (f" x{n.calls}" if n.calls != 1 else ""),
            n.instructions,
            n.macs,
        )
        for n in inference.nodes
    ]
    rows.append(
        row("interpreter", inference.instructions - sum(n.instructions for n in inference.nodes), None)
    )
    rows.append(row("total", inference.instructions, sum(n.macs or 0 for n in inference.nodes) or None))
    return Table(
        ("Layer", "Instructions", "Share", "MACs", "Per MAC"), "lrrrr", rows, f"{name}: instructions"
    )
