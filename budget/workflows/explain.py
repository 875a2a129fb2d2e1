"""The `explain` workflow: the `arena` report, with the plan behind it or what lives at an address."""

from pathlib import Path

from msgspec.structs import replace

from budget.arena import explain as plans
from budget.arena.compute import arena_for
from budget.arena.layers import with_live_bytes
from budget.config import Config
from budget.errors import BudgetError
from budget.firmware.load import load_firmware
from budget.firmware.state import LoadedModel, SizedArena
from budget.report import Report
from budget.target import ALIGNMENT
from budget.units import format_bytes
from budget.workflows.assess import assess, with_baseline


def explain(
    config: Config,
    *,
    plan: bool = True,
    address: int | None = None,
    base: int | None = None,
    map_path: Path | str | None = None,
) -> Report:
    """Return the `arena` report, with each model's `plan` and with what lives at `address`.

    With `address`, the arena starts at `base`, or where the map has it, or else at 0.
    """
    config.require_models()
    if address is None and (base is not None or map_path):
        raise BudgetError("the arena's place is given, but no address in it", fix="Add --address.")
    if address is not None and len(config.models) > 1 and not map_path:
        raise BudgetError("there are several models, and one base", fix="Name the model, or give --map.")
    firmware = load_firmware(config)
    report, models = assess(with_baseline(firmware) if config.baseline else firmware), firmware.models
    linked = load_firmware(config, map_path) if map_path else firmware
    arenas = {model.name: arena for arena, model in linked.members}
    rows, notes = [], list(report.notes)
    for model, row in zip(models, report.models or (), strict=True):
        is_measured = model.arena.is_measured and not model.arena.parts
        arena = arena_for(model.prepared) if is_measured else model.arena
        if (arena.head, arena.tail) != (model.arena.head, model.arena.tail):
            notes.append(f"{model.name}: the plan shown is the computed one, and your library's differs.")
        if is_measured:
            row = replace(row, layers=row.layers and with_live_bytes(row.layers, arena))
        row = replace(row, explanation=plans.explain(arena) if plan else None)
        if address is not None:
            own = arenas[model.name]
            if own.parts:
                own = _part_at(address, own, map_path)
                arena = next(member.arena for member in own.members if member.name == model.name)
            start, size = _from_map(own, map_path) if map_path else (base or 0, own.size)
            if base is None and not map_path and address >= size:
                raise BudgetError(
                    f"0x{address:x} is too large for an offset in an arena of {format_bytes(size)}",
                    fix="Say where the arena starts, with --base or --map.",
                )
            row = replace(row, location=plans.locate(arena, model.graph, address, start, size))
            if row.location and row.location.area in ("spare", "tail", "after"):
                notes += _doubts(model, start, size, is_linked=bool(map_path))
        rows.append(row)
    return replace(report, models=tuple(rows), notes=tuple(notes))


def _doubts(model: LoadedModel, start: int, size: int, *, is_linked: bool) -> list[str]:
    """Return what makes a place in the tail unsure. The tail hangs from the arena's end."""
    doubts = []
    if not is_linked and model.settings.size is None:
        doubts.append(f"the arena is taken to have {format_bytes(size)}. If not, give --arena-size.")
    if (start + size) % ALIGNMENT:
        doubts.append(f"the arena's end is not {ALIGNMENT}-aligned, so the tail may lie up to 15 B off.")
    return [f"{model.name}: {doubt}" for doubt in doubts]


def _part_at(address: int, arena: SizedArena, map_path: Path | str | None) -> SizedArena:
    """Return the part of a split arena that is nearest to an address."""
    if not map_path:
        raise BudgetError(f"the arena of {arena.name} is split, so it has two bases", fix="Give --map.")
    ranges = {part.name: _from_map(part, map_path) for part in arena.parts}
    gaps = {name: max(start - address, address + 1 - start - size) for name, (start, size) in ranges.items()}
    return min(arena.parts, key=lambda part: gaps[part.name])


def _from_map(arena: SizedArena, path: Path | str) -> tuple[int, int]:
    if arena.linked is None:
        raise BudgetError(
            f"the map holds no arena array for {arena.name}",
            file=path,
            fix="Name it with --arena-symbol. For an arena from the heap, give --base and --arena-size.",
        )
    return arena.linked.address, arena.linked.size
