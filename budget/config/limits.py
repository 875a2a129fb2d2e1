"""The `limits` section, and the user's `components` that it may name."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from budget.config.entry import Entry, Fields
from budget.config.settings import COMPONENTS, RUN_LIMITS, TFLM, TOTAL, Component, Limit, is_op
from budget.errors import suggest
from budget.records.link import MEMORIES, PARTS, Memory
from budget.units import Amount, Percent, parse_amount

_REGIONS = "regions"
_LIFTED = "none"  # lets a board or a flag take a limit away


def read_components(section: Entry) -> tuple[Component, ...]:
    """Return the user's own components, in the order in which they are written."""
    return tuple(_component(name, entry) for name, entry in section.items().items())


def read_limits(fields: Fields, components: Sequence[Component]) -> tuple[Limit, ...]:
    """Return what the sections `limits`, `growth` and `warn` set. All three are written alike."""
    limits, growth, warn = (fields.section(key) for key in ("limits", "growth", "warn"))
    levels = () if isinstance(warn.value, str) else (*_on_sizes(warn, components), *_on_runs(warn))
    return (
        *_on_sizes(limits, components),
        *_on_runs(limits),
        *(replace(limit, kind="growth") for limit in (*_on_sizes(growth, components), *_on_runs(growth))),
        *(replace(level, only_warns=True) for level in levels),
    )


def _on_sizes(section: Entry, components: Sequence[Component]) -> tuple[Limit, ...]:
    names = (TOTAL, TFLM, *COMPONENTS, *PARTS, *(component.name for component in components), _REGIONS)
    limits: list[Limit] = []
    for name, entry in section.items().items():
        if _is_run_limit(name, entry):
            continue
        names_op = (
            is_op(name) and isinstance(entry.value, Mapping) and name.lower() not in (*names, *MEMORIES)
        )
        if not (name in names or names_op):
            raise entry.error("unknown key", _name_fix(name, entry, names))
        if name == _REGIONS:
            for region, amount in entry.items().items():
                limits += _limit(region, None, amount)
            continue
        fields = entry.fields(*MEMORIES)
        if not fields:
            raise entry.error("no limit is given", "Write {flash: SIZE, sram: SIZE}, or remove the key.")
        for memory in MEMORIES:
            if memory in fields:
                limits += _limit(name, memory, fields[memory])
    return tuple(limits)


def _limit(name: str, memory: Memory | None, entry: Entry) -> Iterator[Limit]:
    if entry.text().lower() == _LIFTED:
        return
    amount = entry.parse(parse_amount)
    # A thing can grow by more than it is, but cannot fill more than its memory.
    if (
        isinstance(amount, Percent)
        and "growth" not in entry.keys
        and amount.numerator > 100 * amount.denominator
    ):
        raise entry.error(f"{amount} is more than there is", "Give at most 100%, or a size.")
    yield Limit("size" if memory else "region", name, memory, amount, entry.file, entry.line)


def _name_fix(name: str, entry: Entry, names: Sequence[str]) -> str:
    if name in RUN_LIMITS:
        return f"Write it as '{name}: NUMBER'."
    if name in MEMORIES:
        return f"Write it as 'total: {{{name}: SIZE}}', and check the indentation."
    if name.isupper() and name.lower() not in names and isinstance(entry.value, str):
        return f"A memory region goes under '{_REGIONS}:'."
    return suggest(name, (*names, *RUN_LIMITS))


def _component(name: str, entry: Entry) -> Component:
    if name.lower() in (TOTAL, _REGIONS, *COMPONENTS):
        raise entry.error("this name is built in", "Choose another.")
    if not re.fullmatch(r"\w[\w +.-]*", name):
        raise entry.error("this cannot be a component's name", "Use letters, digits, - and _.")
    fields = entry.fields("objects", "archives", "symbols")
    objects, archives, symbols = (
        tuple(item.text().replace("\\", "/") for item in fields[key].each()) if key in fields else ()
        for key in ("objects", "archives", "symbols")
    )
    if not (objects or archives or symbols):
        raise entry.error("the component has no patterns", "Give its objects, archives or symbols.")
    return Component(name, objects, archives, symbols)


def _on_runs(section: Entry) -> tuple[Limit, ...]:
    return tuple(
        Limit(name, name, None, _run_amount(name, entry), entry.file, entry.line, needs_run=True)
        for name, entry in section.items().items()
        if _is_run_limit(name, entry) and entry.text().lower() != _LIFTED
    )


def _run_amount(name: str, entry: Entry) -> Amount:
    """Return a limit on a run. One on its growth may also be a percentage, or nothing at all."""
    if "growth" in entry.keys and re.fullmatch(r"0\s*([mu]?s)?|.*%", entry.text().strip()):
        return entry.parse(parse_amount) if "%" in entry.text() else 0
    return entry.parse(RUN_LIMITS[name])


def read_warning_share(section: Entry) -> Limit | None:
    """Return the share of each limit from which there is a warning, if `warn` is written as one."""
    if not isinstance(section.value, str):
        return None
    share = next(_limit("", None, section), None)
    if share and not isinstance(share.amount, Percent):
        raise section.error("a size has to say what it is for", "Write 90%, or {total: {flash: SIZE}}.")
    return share


def _is_run_limit(name: str, entry: Entry) -> bool:
    """Whether a key sets a limit on a run.

    A component of the user's may be called "stack" too, but names a memory.
    """
    return name in RUN_LIMITS and not isinstance(entry.value, Mapping)
