"""The change against a baseline, as blocks."""

from collections.abc import Iterator, Sequence

from budget.errors import printable
from budget.records.change import Change, Figure, ModelChange, SizeChange, SymbolChange, TensorChange
from budget.records.link import PARTS
from budget.records.measurement import RUN_UNITS
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Delta, Facts, Lines, Nested, Table
from budget.report.sections.layers import STATUS_WORDS, change_tables
from budget.report.wording import MEMORY_NAMES, bare, part_title, quantity
from budget.symbols import short_file

_BY_COMPONENT = "Change by component"
_MOST_PARTS = 8
_MOST_SYMBOLS = 20
_LONGEST_SYMBOL = 60


def blocks(report: Report) -> Iterator[Block]:
    """Yield the change against the baseline: in sum, and then by model, component, region and symbol."""
    change = report.change
    if not change:
        return
    yield Lines([change_summary(change)], title="Change")
    for model in (model for model in change.models if model.status != "same"):
        yield from model_blocks(model)
    components = [row for row in change.components if row.status != "same"]
    if components and change.total:
        yield _components(components, change.total)
    regions = [row for row in change.regions if row.status != "same"]
    # With one region for each memory, they would only repeat the total.
    if regions and len(change.regions) > len(MEMORY_NAMES):
        rows = [
            (r.name, (need := r.need).old, need.new, Delta(need.change), STATUS_WORDS.get(r.status))
            for r in regions
        ]
        yield Table(
            ("Region", "Before", "After", "Change", ""), "lrrrl", rows, "Change by region", detail=True
        )
    if change.symbols:
        yield _symbols(change.symbols)


def overview(report: Report) -> Iterator[Block]:
    """Yield those of the blocks that show the change at a glance: its sum, the models and the components."""
    return (block for block in blocks(report) if not isinstance(block, Table) or block.title == _BY_COMPONENT)


def model_blocks(model: ModelChange) -> Iterator[Block]:
    """Yield the change in one model: its figures, and then its layers."""
    yield _model(model)
    yield from change_tables(model)


def change_summary(change: Change) -> str:
    """Return one line on how Flash and SRAM changed. For models alone, it only introduces their changes."""
    rows: list[SizeChange | ModelChange] = [*change.components, *change.models]
    baseline = change.baseline + (f", which is of {change.other_build}" if change.other_build else "")
    if not change.symbols and all(row.status == "same" for row in (*rows, *change.regions)):
        return f"No change against {baseline}."
    if not change.total:
        return f"Against {baseline}:"
    figures = (f"{name} {_with_share(getattr(change.need, key))}" for key, name in MEMORY_NAMES.items())
    return f"Against {baseline}: {', '.join(figures)}."


def signed(change: int, unit: str) -> str:
    """Return a change with its sign and its unit: "+2.5 ms"."""
    return f"{'+' if change > 0 else ''}{quantity(change, unit)}"


def _with_share(figure: Figure, unit: str = "B") -> str:
    if not figure.change:
        return "unchanged"
    return signed(figure.change, unit) + (f" ({figure.change / figure.old:+.1%})" if figure.old else "")


def tensor_change(change: TensorChange) -> tuple[str, str]:
    """Return a label for a changed input or output, and the text "old -> new"."""
    return f"{change.role} {change.index}", f"{change.old or 'none'} -> {change.new or 'none'}"


def _model(model: ModelChange) -> Facts:
    figures = {"model": model.bytes}
    if model.arena:
        arena = model.arena
        figures |= {"head": arena.head, "tail": arena.tail, "minimum": arena.minimum, "size": arena.size}
        figures |= {part_title(key): part for key in PARTS if (part := getattr(arena, key))}
    figures |= {key: figure for key in RUN_UNITS if (figure := getattr(model, key))}
    facts = [
        (key, _course(figure, RUN_UNITS.get(key, "B"))) for key, figure in figures.items() if figure.change
    ]
    ops = (("new ops", model.added_ops), ("ops gone", model.removed_ops))
    facts += ((label, ", ".join(names)) for label, names in ops if names)
    facts += map(tensor_change, model.tensors or ())
    if model.tensors is None and model.status == "changed":
        facts.append(("inputs", "not compared, nor the outputs: an older report does not hold them"))
    return Facts(f"{model.name}: {STATUS_WORDS.get(model.status, model.status)}", facts)


def _course(figure: Figure, unit: str) -> str:
    """Return a figure before and after, with its change: "100 -> 150 B, +50 B (+50.0%)"."""
    return f"{bare(figure.old, unit)} -> {quantity(figure.new, unit)}, {_with_share(figure, unit)}"


def _components(components: Sequence[SizeChange], total: SizeChange) -> Table:
    has_shares = any(row.arena_share and row.arena_share.change for row in components)

    def line(name: Cell, row: SizeChange) -> Sequence[Cell]:
        share = [_delta(row.arena_share.change if row.arena_share else 0)] if has_shares else []
        sizes = row.flash.new, _delta(row.flash.change), row.sram.new, _delta(row.sram.change)
        return name, *sizes, *share, STATUS_WORDS.get(row.status)

    share_column = ["In arena"] if has_shares else []
    rows = []
    for component in components:
        rows.append(line(component.name, component))
        rows += (line(Nested(part.name), part) for part in component.parts[:_MOST_PARTS])
        if rest := component.parts[_MOST_PARTS:]:
            flash, sram = _sums(rest)
            no_share = [None] if has_shares else []
            rows.append((Nested(f"{len(rest)} more"), None, flash, None, sram, *no_share, None))
    rows.append(line("total", total))
    headers = ("Changed", "Flash", "Change", "SRAM", "Change", *share_column, "")
    return Table(headers, "l" + "r" * (len(headers) - 2) + "l", rows, _BY_COMPONENT)


def _symbols(symbols: Sequence[SymbolChange]) -> Table:
    rows: list[Sequence[Cell]] = [
        (*_sums([row]), STATUS_WORDS.get(row.status), row.component, _symbol_name(row))
        for row in symbols[:_MOST_SYMBOLS]
    ]
    if rest := symbols[_MOST_SYMBOLS:]:
        rows.append((*_sums(rest), None, None, f"{len(rest)} more"))
    return Table((*MEMORY_NAMES.values(), "", "Component", "Symbol"), "rrlll", rows, "Change by symbol")


def _symbol_name(row: SymbolChange) -> str:
    name = printable(row.symbol.replace("(anonymous namespace)::", ""), _LONGEST_SYMBOL)
    return f"{name} in {short_file(row.object)}" if row.object else name


def _sums(rows: Sequence[SizeChange | SymbolChange]) -> tuple[Cell, Cell]:
    return _delta(sum(row.flash.change for row in rows)), _delta(sum(row.sram.change for row in rows))


def _delta(change: int) -> Cell:
    return Delta(change) if change else None
