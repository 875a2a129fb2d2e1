"""The vocabulary of the op table: what an entry can say about a kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from budget.model import Node, Tensor
from budget.target import Target

Shape = tuple[int, ...]
Check = Callable[[Node], None]  # raises Refusal
Sizes = Callable[[Node, Target], Sequence[int]]

FIX_SHAPES = "Convert the model again with a fixed batch size and input shape."
FIX_QUANTIZATION = "Quantise the model again with the converter's full-integer mode."


class Refusal(Exception):
    """Why a node would fail on the device. Whoever catches it adds the file and the node."""

    def __init__(self, fault: str, fix: str = FIX_SHAPES) -> None:
        super().__init__(fault)
        self.fault, self.fix = fault, fix


def require(condition: object, fault: str, fix: str = FIX_SHAPES) -> None:
    if not condition:
        raise Refusal(fault, fix)


def nothing(node: Node, target: Target) -> Sequence[int]:
    return ()


@dataclass(frozen=True, slots=True)
class Memory:
    """What a kernel takes from the arena, per node."""

    init: int | Callable[[Target], int] = 0  # the op data that Init allocates
    # The temporary TfLiteTensors that Prepare makes: "all" for one per operand, "i0" for input 0, "o0" for
    # output 0. A repeat counts, because releasing a view frees nothing.
    views: str | Callable[[Node], str] = "all"
    persistent: Sizes = nothing  # Prepare's tail allocations, in order
    scratch: Sizes = nothing  # Prepare's scratch requests, in order
    # What stops these rules from being certain for a node, if anything does.
    doubt: Callable[[Node, Target], str | None] | None = None

    def viewed(self, node: Node) -> list[Tensor]:
        tensors: list[Tensor] = []
        for word in (self.views if isinstance(self.views, str) else self.views(node)).split():
            if word == "all":
                tensors += node.operands + node.outputs
            elif word[0] == "o":
                tensors.append(node.outputs[int(word[1:])])
            elif tensor := node.optional(int(word[1:])):
                tensors.append(tensor)
        return tensors


NO_PREPARE = Memory(views="")


class Options(NamedTuple):
    """The struct that an op's options are parsed into."""

    size: int
    alignment: int = 4
    wide_size: int | None = None  # with 4-byte enums, where that differs; it is then 4-aligned

    def layout(self, target: Target) -> tuple[int, int]:
        if target.short_enums or self.wide_size is None:
            return self.size, self.alignment
        return self.wide_size, 4


ONE_ENUM = Options(1, 1, wide_size=4)


@dataclass(frozen=True, slots=True)
class Specialised:
    """Registrations that link one data type's code only."""

    header: str
    function: str  # without the suffix
    suffixes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Kernel:
    """One op of TFLM."""

    method: str  # of MicroMutableOpResolver
    signature: str  # operand types: see signature.py
    memory: Memory | None = Memory()  # None where it is not known
    options: Options | None = None
    constants: tuple[int, ...] = ()  # inputs that must be constant
    checks: tuple[Check, ...] = ()
    # For a kernel whose Prepare replaces the output's shape: the new shape, or None where it leaves it.
    reshape: Callable[[Node], Shape | None] | None = None
    cmsis_nn: Memory | None = None  # where it differs from `memory`
    cmsis_nn_checks: tuple[Check, ...] = ()
    build_check: Callable[[Node, Target], None] | None = None  # for what only some CMSIS-NN builds reject
    specialised: Specialised | None = None


def specialised(op: str, header: str, suffixes: str) -> Specialised:
    return Specialised(
        f"tensorflow/lite/micro/kernels/{header}.h", f"tflite::Register_{op}", tuple(suffixes.split())
    )
