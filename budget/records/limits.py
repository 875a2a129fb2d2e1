"""The verdict on a limit, why a check failed, and what it could not establish."""

from msgspec import Struct

from budget.records.link import Memory


class Share(Struct, frozen=True):
    """One of the things that make up a figure."""

    name: str
    bytes: int


class Verdict(Struct, frozen=True):
    """The result of holding one figure to one limit or warning level."""

    name: str
    memory: Memory | None  # None for a limit on instructions or on time
    limit: int | None  # None for a percentage of a memory whose size is not known
    used: int | None
    ok: bool | None  # None: not checked
    headroom: int | None = None  # negative when over
    kind: str = "component"  # or "total", "region" or "run"
    note: str = ""
    largest: tuple[Share, ...] = ()  # only when over
    file: str | None = None  # where the limit is set; None for a flag
    line: int | None = None
    growth: bool = False  # `used` and `limit` are changes against a baseline
    unit: str = ""  # of the figures, where they are neither bytes of `memory` nor a plain count
    symbols: tuple[Share, ...] = ()  # when over: the largest, if `largest` names no symbols
    grown: tuple[Share, ...] = ()  # when over: the symbols that grew most since the baseline


class Failure(Struct, frozen=True):
    """One reason why a check failed."""

    kind: str  # for scripts: a key of `kinds.KINDS`
    fault: str  # a whole sentence, as is `fix`
    fix: str = ""
    largest: tuple[Share, ...] = ()  # what takes the room
    unit: str = "B"  # of those figures
    symbols: tuple[Share, ...] = ()  # these two as in a verdict
    grown: tuple[Share, ...] = ()
    memory: Memory | None = None  # the one that overflows, if any does


class Unverified(Struct, frozen=True):
    """One thing that a check could not establish."""

    kind: str  # by which the user may accept it
    fault: str  # a whole sentence, as is `fix`
    fix: str = ""  # how to establish it
    accepted: bool = False
    subject: str = ""  # the model, array, region or limit that it is about. Empty if it is about the whole


def acceptance(kind: str, subject: str) -> str:
    """Return what `--accept` takes for one subject, as "arena-on-heap:kws", or with none for a whole kind."""
    return f"{kind}:{subject}" if subject else kind


Finding = Failure | Unverified | str  # the last is plain information
