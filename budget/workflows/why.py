"""The `why` workflow: what pulled something into a link."""

from pathlib import Path

from msgspec.structs import replace

from budget.footprint.why import trace
from budget.linkmap.reader import read_image
from budget.report import Report


def why(name: str, map_path: Path | str, elf: Path | str | None = None) -> Report:
    """Return the chain of references that pulled a symbol, an object, an archive or an op into a link."""
    explanation = trace(read_image(Path(map_path), Path(elf) if elf else None), name)
    return Report(why=replace(explanation, notes=()), notes=explanation.notes)
