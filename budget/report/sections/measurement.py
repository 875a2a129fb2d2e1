"""The blocks of a measurement on the emulated core."""

from collections.abc import Iterator

from budget.records.measurement import Inference, Measurement
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Table
from budget.report.wording import node_name
from budget.units import format_bytes

_RESOLVERS = {
    "same": "the generated resolver gives the same outputs as the general kernels",
    "different": "the generated resolver's outputs DIFFER from those of the general kernels",
    "unspecialised": "the generated resolver registers the general kernels, so their outputs are the same",
}


def blocks(report: Report) -> Iterator[Block]:
    for model in report.models or ():
        found = model.measurement
        if not found:
            continue
        in_gate = bool(report.components)
        yield Facts(
            f"{model.name}: measured on an emulated {found.core}", list(_facts(found)), detail=in_gate
        )
        if found.inference and not in_gate:
            yield _nodes(model.name, found.inference)


def _facts(found: Measurement) -> Iterator[tuple[str, str]]:
    computed = "cannot be computed" if found.computed is None else f"computed: {format_bytes(found.computed)}"
    yield (
        "arena",
        f"{format_bytes(found.minimum)} ({'as computed' if found.computed == found.minimum else computed})",
    )
    inference = found.inference
    stack = f"{format_bytes(found.allocate_stack)} in AllocateTensors"
    if inference is None:
        yield "stack", stack
        return
    stack += f", {format_bytes(inference.stack)} in Invoke"
    if inference.generated_stack not in (None, inference.stack):
        stack += f" ({inference.generated_stack:,} B with the generated resolver's specialised kernels)"
    yield "stack", stack
    yield "Invoke", f"{inference.instructions:,} instructions"
    if found.estimated_seconds is not None:
        time = f"{found.estimated_seconds * 1000:,.2f} ms"
        yield "time", f"{time} (estimate: the board's clock, one cycle each; real cores take longer)"
    yield "overruns", f"{len(inference.overruns)}, listed below" if inference.overruns else "none"
    yield "resolver", _RESOLVERS.get(inference.resolver, inference.resolver)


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
    return Table(("Node", "Instructions", "Share", "MACs", "Per MAC"), "lrrrr", rows, f"{name}: instructions")
