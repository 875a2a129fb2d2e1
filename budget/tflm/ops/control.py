"""Control flow and resource variables. What spans several nodes is checked in calls.py and variables.py."""

from budget.structures import OPTIONS
from budget.tflm.checks import expect_count
from budget.tflm.kernel import Access, Allocations, Kernel

_STATE = Access(is_stateful=True)
_UNSCALED_STATE = Access(reads_scales=False, is_stateful=True)

KERNELS = {
    "IF": Kernel(
        "AddIf",
        "bool *... -> *...",
        Allocations(8, "i0"),
        OPTIONS["If"],
        checks=(lambda node: expect_count(node.input(0), 1),),
        access=_UNSCALED_STATE,
    ),
    "WHILE": Kernel("AddWhile", "*... -> *...", Allocations(8, ""), OPTIONS["While"], access=_UNSCALED_STATE),
    "CALL_ONCE": Kernel("AddCallOnce", "->", Allocations(8, ""), OPTIONS["CallOnce"], access=_UNSCALED_STATE),
    # Variables are numbered in the order in which their handles are prepared.
    "VAR_HANDLE": Kernel(
        "AddVarHandle", "-> resource|int32", Allocations(4, ""), OPTIONS["VarHandle"], access=_STATE
    ),
    "READ_VARIABLE": Kernel(
        "AddReadVariable", "resource -> *", Allocations(views="i0"), access=_UNSCALED_STATE
    ),
    # A variable starts out filled with the zero point of the first value that is assigned to it.
    "ASSIGN_VARIABLE": Kernel(
        "AddAssignVariable", "resource|int32 * ->", Allocations(views="i1"), access=_STATE
    ),
}
