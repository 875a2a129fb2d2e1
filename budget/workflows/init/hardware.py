"""Which board a project is for, and what memory its linker script gives it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from budget.config.catalogue import CATALOGUE
from budget.errors import BudgetError
from budget.evidence import Files
from budget.evidence.esp_idf import chip_in
from budget.footprint.memories import memory_by_name
from budget.linkmap.image import Region
from budget.linkmap.script import read_memory
from budget.records.link import Bank, Memory


def named_board(top: Path, scripts: Sequence[Path]) -> str | None:
    """Return the one board of the catalogue that sdkconfig or the linker scripts' names give, or None."""
    names = {board.name for board in CATALOGUE}
    if chip := chip_in(Files().text(top / "sdkconfig")):
        return chip if chip in names else None
    # "esp32" starts the names of other chips' scripts too.
    found = {name for name in names for path in scripts if name in path.stem.lower() and name != "esp32"}
    return found.pop() if len(found) == 1 else None


def script_banks(scripts: Sequence[Path], notes: list[str]) -> tuple[Bank, ...]:
    """Return the memory on which the scripts agree. Adds to `notes` if there is none."""
    layouts: dict[tuple[Bank, ...], Path] = {}
    for path in scripts:
        try:
            banks = tuple(_banks(read_memory(path)))
        except BudgetError as error:
            notes.append(str(error))
            continue
        if {bank.memory for bank in banks} == {"flash", "sram"}:
            layouts.setdefault(banks, path)
    if len(layouts) > 1:
        files = ", ".join(path.as_posix() for path in layouts.values())
        notes.append(f"The linker scripts disagree about the memory, so none was used: {files}.")
    return next(iter(layouts)) if len(layouts) == 1 else ()


def _banks(regions: Sequence[Region]) -> Iterator[Bank]:
    for region in regions:
        by_access: Memory = "sram" if "w" in region.attributes.partition("!")[0] else "flash"
        if region.length:
            yield Bank(region.name, memory_by_name(region.name) or by_access, region.origin, region.length)
