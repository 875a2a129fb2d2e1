"""Control flow and resource variables. What spans several nodes is checked in calls.py and variables.py."""

from budget.tflm.checks import expect_count
from budget.tflm.kernel import Kernel, Memory, Options

KERNELS = {
    "IF": Kernel(
        "AddIf",
        "bool *... -> *...",
        Memory(8, "i0"),
        Options(8),
        checks=(lambda node: expect_count(node.input(0), 1),),
    ),
    "WHILE": Kernel("AddWhile", "*... -> *...", Memory(8, ""), Options(8)),
    "CALL_ONCE": Kernel("AddCallOnce", "->", Memory(8, ""), Options(4)),
    "VAR_HANDLE": Kernel("AddVarHandle", "-> resource|int32", Memory(4, ""), Options(8)),
    "READ_VARIABLE": Kernel("AddReadVariable", "resource -> *", Memory(views="i0")),
    "ASSIGN_VARIABLE": Kernel("AddAssignVariable", "resource|int32 * ->", Memory(views="i1")),
}
