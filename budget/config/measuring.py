"""The `measure` section, and the limits on what only a measurement can show."""

import re
from collections.abc import Mapping

from budget.config.entry import Entry, Fields
from budget.config.settings import Limit, Measuring, Overrides
from budget.errors import BudgetError, printable
from budget.units import parse_size

RUN_LIMITS = ("stack", "instructions")

_MULTIPLIERS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def measure_flags(overrides: Overrides) -> dict[str, object]:
    """What the flags say of the section."""
    return {
        "cxx": overrides.measure_cxx,
        "sources": list(overrides.measure_sources) or None,
        "include": list(overrides.measure_include) or None,
        "flags": list(overrides.measure_flags) or None,
        "max_instructions": overrides.max_instructions,
        "results": overrides.measurement,
    }


def read_measuring(section: Entry, tflm: Fields) -> Measuring:
    fields = section.fields("cxx", "sources", "include", "flags", "max_instructions", "results")
    return Measuring(
        library=tflm.optional("library", Entry.path),
        cxx=fields.read("cxx", _program, Measuring().cxx),
        sources=fields.read("sources", Entry.paths, ()),
        include=fields.read("include", Entry.paths, ()),
        flags=fields.read("flags", lambda entry: tuple(item.text() for item in entry.each()), ()),
        max_instructions=fields.optional("max_instructions", lambda entry: entry.parse(parse_count)),
        results=fields.optional("results", Entry.path),
    )


def read_run_limits(section: Entry) -> tuple[Limit, ...]:
    return tuple(
        Limit(name, None, entry.parse(parse_size if name == "stack" else parse_count), entry.file, entry.line)
        for name, entry in section.items().items()
        if is_run_limit(name, entry) and entry.text().lower() != "none"
    )


def is_run_limit(name: str, entry: Entry) -> bool:
    """A component of the user's may be called "stack" too. Its limit names a memory."""
    return name in RUN_LIMITS and not isinstance(entry.value, Mapping) and "growth" not in entry.keys


def parse_count(text: str) -> int:
    """Unlike in a size, k, M and G are powers of 1000."""
    found = re.fullmatch(
        r"(\d{1,18}(?:\.\d{1,9})?)\s*([kmg]?)", re.sub(r"(?<=\d)[_,](?=\d{3})", "", text).lower()
    )
    whole, _, decimals = found[1].partition(".") if found else ("0", "", "")
    count, rest = divmod(int(whole + decimals) * _MULTIPLIERS[found[2] if found else ""], 10 ** len(decimals))
    if rest or not count:
        raise BudgetError(f"'{printable(text)}' is not a number of instructions", fix="Write it like 9.5M.")
    return int(count)


def _program(entry: Entry) -> str:
    """A bare name is looked for on PATH."""
    return str(entry.path().absolute()) if re.search(r"[/\\]", entry.text()) else entry.text()
