"""The verdict on a limit, and why a check failed."""

from typing import Literal

from budget.frozen import frozen
from budget.records.link import Memory


@frozen
class Share:
    """One of the things that make up a figure."""

    name: str
    bytes: int


@frozen
class Verdict:
    name: str
    memory: Memory | None  # None for a limit on instructions
    limit: int | None  # None for a percentage of a memory whose size is not known
    used: int | None
    ok: bool | None  # None: not checked
    headroom: int | None = None  # negative when over
    kind: Literal["total", "component", "region", "run"] = "component"
    note: str = ""
    largest: tuple[Share, ...] = ()  # only when over
    file: str | None = None  # where the limit is set; None for a flag
    line: int | None = None
    growth: bool = False  # `used` and `limit` are changes against a baseline
    unit: str = ""  # of the figures, where they are neither bytes of `memory` nor a plain count


@frozen
class Failure:
    """One reason why a check failed."""

    kind: str  # for scripts, and the same in every release: "limit", "arena-too-small"
    fault: str  # a whole sentence, as is `fix`
    fix: str = ""
    largest: tuple[Share, ...] = ()  # what takes the room
    unit: str = "B"  # of those figures
