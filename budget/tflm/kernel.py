"""The vocabulary of the op table: what an entry can say about a kernel."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from budget.model.graph import Node, Tensor
from budget.structures import Options
from budget.target import Target, round_up

Shape = tuple[int, ...]
Check = Callable[[Node], None]  # raises Refusal
Positions = Callable[[Node], Collection[int]]
Doubt = Callable[[Node, Target], str | None]
Sizes = Callable[[Node, Target], Sequence[int]]

FIX_SHAPES = "Convert the model again with a fixed batch size and input shape."
FIX_QUANTIZATION = "Quantise the model again with the converter's full-integer mode."


class Refusal(Exception):
    """Why a node would fail on the device. Whoever catches it adds the file and the node."""

    def __init__(self, fault: str, fix: str = FIX_SHAPES, name: str = "") -> None:
        super().__init__(fault)
        self.fault, self.fix = fault, fix
        # One of REFUSALS, by which the user can accept it.
        self.name = name or {FIX_SHAPES: "shapes", FIX_QUANTIZATION: "quantisation"}.get(fix, "kernel")


class Caution(NamedTuple):
    """Something that may go wrong on the device, although TFLM accepts the model."""

    text: str
    # A "fault" leaves a check unverified. So does a "halt" on a faulty debug check, unless TFLM is built with
    # NDEBUG. A "remark" is only information.
    severity: Literal["fault", "halt", "remark"] = "fault"


class NoRule(Exception):
    """Why a node's memory cannot be computed for this build, although it may well run."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.reason, self.fix = reason, fix


def require(condition: object, fault: str, fix: str = FIX_SHAPES) -> None:
    """Raise a Refusal with this fault and this fix, unless the condition holds."""
    if not condition:
        raise Refusal(fault, fix)


def nothing(node: Node, target: Target) -> Sequence[int]:
    """Return no sizes. This is the rule of a kernel that makes no allocation of some kind."""
    return ()


class Allocations(NamedTuple):
    """What a kernel takes from the arena, per node."""

    init: int | Callable[[Target], int] = 0  # the op data that Init allocates
    # The temporary TfLiteTensors that Prepare makes: "all" for one per operand, "i0" for input 0, "o0" for
    # output 0. A repeat counts, because releasing a view frees nothing.
    views: str | Callable[[Node], str] = "all"
    persistent: Sizes = nothing  # Prepare's tail allocations, in order
    scratch: Sizes = nothing  # Prepare's scratch requests, in order
    # What stops these rules from being certain for a node, if anything does.
    doubt: Doubt | None = None
    state: Sizes = nothing  # what Init allocates after the op data
    eval_views: str = ""  # as `views`, for those that Eval makes above the head

    def viewed(self, node: Node) -> list[Tensor]:
        """Return the tensors that `views` names for a node, with repeats, and without inputs left out."""
        tensors: list[Tensor] = []
        for word in (self.views if isinstance(self.views, str) else self.views(node)).split():
            if word == "all":
                tensors += node.operands + node.outputs
            elif word[0] == "o":
                tensors.append(node.outputs[int(word[1:])])
            elif tensor := node.optional(int(word[1:])):
                tensors.append(tensor)
        return tensors


NO_PREPARE = Allocations(views="")


def with_pointers(size: int, pointers: int, padding: int = 0) -> Callable[[Target], int]:
    """Return a function that gives the size of a structure on any target.

    The structure takes `size` bytes on a 32-bit target, and holds so many pointers. `padding` is what
    aligning them to 8 bytes adds inside it.
    """

    def size_on(target: Target) -> int:
        growth = pointers * (target.pointer - 4)
        return round_up(size + growth + padding, target.pointer) if growth else size

    return size_on


class Specialised(NamedTuple):
    """Registrations that link one data type's code only."""

    header: str
    function: str  # without the suffix
    suffixes: tuple[str, ...]


def at(*positions: int) -> Positions:
    """Return a rule that names the same positions of inputs for every node."""
    return lambda node: positions


class Access(NamedTuple):
    """What a kernel does not read, and what it remembers. The defaults cost `shrink` bytes, never outputs."""

    reads_scales: bool = True  # or zero points, of any operand
    unscaled: Positions = at()  # inputs whose scales and zero points it does not read
    unread: Positions = at()  # trailing inputs that it never looks at, and can do without
    in_place: bool = False  # its output is a copy of input 0, and may have the same address
    is_stateful: bool = False  # beyond its variable tensors
    keeps_output: bool = False  # it expects last invocation's output to be there still
    is_opaque: bool = False  # nothing is known of it


MOVES_BYTES = Access(reads_scales=False)
OPAQUE = Access(is_stateful=True, is_opaque=True)


class Kernel(NamedTuple):
    """One op of TFLM."""

    method: str  # of MicroMutableOpResolver
    signature: str  # operand types: see signature.py
    memory: Allocations | None = Allocations()  # None where it is not known
    options: Options | None = None
    constants: tuple[int, ...] = ()  # inputs that must be constant
    checks: tuple[Check, ...] = ()
    # For a kernel whose Prepare replaces the output's shape: the new shape, or None where it leaves it.
    reshape: Callable[[Node], Shape | None] | None = None
    access: Access = Access()
    # The multiply-accumulates of one call, as the op is defined: padding counts, though a kernel may skip it.
    macs: Callable[[Node], int] | None = None
    build_check: Callable[[Node, Target], None] | None = None  # for what only some builds reject
    specialised: Specialised | None = None


class Needs(NamedTuple):
    """What one node takes from the arena."""

    node: Node
    options: tuple[int, int] | None  # size and alignment
    init: tuple[int, ...]
    persistent: tuple[int, ...]
    scratch: tuple[int, ...]
    views: int  # temporary bytes during Prepare
    is_declared: bool = False
    doubt: str | None = None
    is_unknown: bool = False  # its kernel takes more than this, and nothing says how much
    eval_views: int = 0  # temporary bytes during Eval
