"""The result of an arena calculation."""

from typing import Literal, NamedTuple

from msgspec import Struct

from budget.records.models import Buffer
from budget.structures import Options
from budget.tflm.kernel import Caution

Owner = Literal["interpreter", "kernels", "allocator"]
Phase = Literal["prepare", "planning", "steady", "temporary"]  # a measurement cannot tell the first two apart


class Step(NamedTuple):
    """The tick of the lifetime clock at which a node starts."""

    time: int
    subgraph: int
    node: int
    op: str


class Allocation(NamedTuple):
    """One allocation in the tail."""

    kind: str  # "eval tensors", "op data", ...
    owner: Owner
    size: int
    end: int  # the size of the tail once it is made; it starts this far below the arena's end
    label: str = ""  # the node or tensor that it is for


class Arena(Struct, frozen=True):
    """What TFLM needs to allocate and run a model, in a 16-aligned arena."""

    head: int
    tail: int
    minimum: int
    phase: Phase  # which moment sets the minimum
    reason: str  # the same, in words
    resource_variables: int
    buffers: tuple[Buffer, ...]
    steps: tuple[Step, ...]
    allocations: tuple[Allocation, ...]
    declared: tuple[str, ...] = ()  # ops whose memory is the user's figure
    # Each op whose rule was read from TFLM's source but never run against it, with the doubt.
    unchecked: tuple[tuple[str, str], ...] = ()
    warnings: tuple[Caution, ...] = ()
    prepare_peaks: tuple[int, ...] = ()  # the bytes in use at the end of each node's Prepare
    startup_peak: int = 0  # the most that start-up needs, however small the head is
    is_measured: bool = False  # on the user's library; the plan is then there only if the computed one agrees
    fast_scratch: int | None = None  # what the Ethos-U's driver needs of fast memory; None without that NPU
    separate_variables: bool = False  # the table of resource variables is not in it
    unknown: tuple[str, ...] = ()  # ops whose memory is not known. The minimum is then the user's fixed size
    at_most: bool = False  # the figures are those of whichever possible TFLM needs most
    parts: tuple[int, ...] = ()  # if it is split: the persistent and the non-persistent minimum
    is_baked: bool = False  # every model in it is, so it is exact and needs no margin
    options: tuple[Options, ...] = ()  # the structures of its ops' options, whose sizes it counts on

    @property
    def used(self) -> int:
        """The bytes of the head and the tail, which is what `arena_used_bytes()` returns."""
        return self.head + self.tail

    @property
    def shares(self) -> dict[str, int]:
        """The bytes in use, by owner. Alignment padding goes with the allocation that caused it."""
        shares = {"interpreter": 0, "kernels": 0, "allocator": self.head}
        before = 0
        for allocation in self.allocations:
            shares[allocation.owner] += allocation.end - before
            before = allocation.end
        return shares
