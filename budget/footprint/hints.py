"""What the user can tell attribution that the map cannot."""

from dataclasses import dataclass

from budget.config.board import Memory


@dataclass(frozen=True, slots=True)
class ModelSymbols:
    """How to find one model's array and arena. `<name>::kModelData` and `<name>::arena` are always tried."""

    name: str
    model: str | None = None  # a symbol that is named here and missing from the link is an error
    arena: str | None = None
    size: int | None = None  # of the model file: a constant array of this size is the best guess
    group: str | None = None  # whose arena it shares, and so the namespace of that arena


@dataclass(frozen=True, slots=True)
class Bank:
    """One of the board's memories. Banks stand in for regions where the map lists none."""

    name: str
    origin: int
    length: int
    memory: Memory
