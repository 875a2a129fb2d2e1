"""A baked model, as the generated files and the gate need it."""

from msgspec import Struct

from budget.records.models import Buffer
from budget.tflm.resolver import Registration


class LibraryCode(Struct, frozen=True):
    """A function of the library that the baked model runs, as it was when the model was baked."""

    name: str
    size: int
    digest: str  # of its bytes, with zeros in place of the addresses
    addresses: tuple[int, ...]  # the offset of each four bytes that the linker fills in


class Interpreted(Struct, frozen=True):
    """The Flash that the same model takes on TFLM's interpreter, with the generated resolver."""

    flash: int
    libraries: int  # the share of it that is the C library's and the compiler's


class Baked(Struct, frozen=True):
    """What baking one model comes to. Nothing in it depends on the model's name, or on a path."""

    # kModelData: the constants that hold no pointer, and a stamp of the program, by which a stale one shows.
    data: bytes
    program: str  # C++: all the rest
    tables: int  # the bytes of its kTables
    head: int
    state: int  # the bytes of the arena that last from one inference to the next
    buffers: tuple[Buffer, ...]  # of the head. A tensor that slides has one for each of its places
    tensor_size: int  # of a TfLiteTensor in the library
    own: tuple[Registration, ...]  # the user's own kernels, which it calls through their registrations
    steps: dict[int, tuple[int, int]]  # the subgraph and node of each step of Invoke, by its index in kTables
    node_bytes: tuple[int, ...]  # of `data`, for each node. A constant counts for the first that reaches it
    was_run_apart: bool  # the self-check compared it with a run in which no tensors overlap
    library: str  # the digest of the archive
    code: tuple[LibraryCode, ...]
    # From the self-check's link and run:
    flash: int  # of the model and all that it calls, the C library's share included
    c_library: dict[str, int]  # that share, by file
    stack: int  # of Invoke
    instructions: int
    interpreted: Interpreted
    notes: tuple[str, ...] = ()
