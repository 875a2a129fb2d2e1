"""TFLM's reference kernels, as of October 2026: one entry for each op, in its family's table.

Read `budget.tflm.kernel` first, and then `elementwise`, which has the simplest entries. The other families
can be read in any order. `layout_shapes` holds the checks of `layout`.
"""

from budget.tflm.kernel import Kernel
from budget.tflm.ops import (
    control,
    convolution,
    custom,
    dense,
    elementwise,
    ethos_u,
    layout,
    reduction,
    signal,
)

BUILTIN: dict[str, Kernel] = {
    **control.KERNELS,
    **convolution.KERNELS,
    **dense.KERNELS,
    **elementwise.KERNELS,
    **layout.KERNELS,
    **reduction.KERNELS,
}
CUSTOM: dict[str, Kernel] = custom.KERNELS | ethos_u.KERNELS | signal.KERNELS
KERNELS: dict[str, Kernel] = BUILTIN | CUSTOM
