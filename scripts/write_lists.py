"""Write the lists that follow from the package's tables into the schema and the manual.

Run it after adding a kind of verdict, a core, a board or a set of kernels. A test fails until you have.
"""

import json
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from budget.config.catalogue import CATALOGUE
from budget.cores import CORES
from budget.records.kinds import ACCEPTABLE, KINDS
from budget.target import KERNEL_SETS

ROOT = Path(__file__).resolve().parent.parent
SCHEMA, VERDICTS = ROOT / "budget/config/budget.schema.json", ROOT / "docs/verdicts.md"
SETTINGS = ROOT / "docs/configuration.md"

_WIDTH = 110


def current_texts() -> dict[Path, str]:
    """Return what each of the files should hold."""
    schema, verdicts, settings = (path.read_text(encoding="utf-8") for path in (SCHEMA, VERDICTS, SETTINGS))
    boards = [board.name for board in CATALOGUE]
    for name, words in {
        "board": boards,
        "core": CORES,
        "kernels": KERNEL_SETS,
        "unverified": ACCEPTABLE,
    }.items():
        schema = _with_enum(schema, name, words)
    rows = "".join(f"| `{k.name}` | {k.outcome} | {k.what_happened} | {k.cure} |\n" for k in KINDS.values())
    cores = textwrap.fill(
        f"The `core` is one of {', '.join(f'`{name}`' for name in CORES)}.", _WIDTH, break_on_hyphens=False
    )
    return {
        SCHEMA: schema,
        VERDICTS: re.sub(r"(?m)(?:^\| `.*\n)+", lambda _: rows, verdicts),
        SETTINGS: re.sub(r"The `core` is one of [^.]*\.", lambda _: cores, settings),
    }


def _with_enum(schema: str, definition: str, words: Iterable[str]) -> str:
    """The schema's text with these words in the first enum of one of its definitions."""
    start = schema.index(f'\n    "{definition}": {{\n', schema.index('"$defs": {'))
    found = re.compile(r'( *)"enum": \[[^]]*]').search(schema, start)
    assert found
    indent, inner = found[1], f"{found[1]}  "
    lines = textwrap.wrap(", ".join(map(json.dumps, words)), _WIDTH - len(inner), break_on_hyphens=False)
    listed = "".join(f"{inner}{line}\n" for line in lines)
    return f'{schema[: found.start()]}{indent}"enum": [\n{listed}{indent}]{schema[found.end() :]}'


if __name__ == "__main__":
    for path, text in current_texts().items():
        path.write_text(text, encoding="utf-8", newline="\n")
