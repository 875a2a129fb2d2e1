"""What leaving out CMSIS-NN's unreachable routines takes off a forecast."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from budget.footprint.result import SHARED
from budget.forecast.projection import Addition
from budget.forecast.table import ForecastTable, Size
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.prepare import Prepared

# Bytes at -O2 and at -Os, from GCC 12.2: the least over Cortex-M4F, M7 and M33, so as not to overrate.
# The pools are not here: whether a typed registration links the other type's routine is up to the compiler.
_SIZES = {
    "arm_convolve_1_x_n_s8": (84, 78),
    "arm_convolve_1x1_s8": (238, 204),
    "arm_convolve_1x1_s8_fast": (110, 100),
    "arm_convolve_s8": (1520, 1308),
    "arm_depthwise_conv_3x3_s8": (1326, 1284),
    "arm_depthwise_conv_s8": (1978, 1880),
    "arm_depthwise_conv_s8_opt": (1570, 1500),
    "arm_fully_connected_per_channel_s8": (114, 110),
    "arm_fully_connected_s8": (114, 110),
    "arm_nn_mat_mult_kernel_row_offset_s8_s16": (1174, 1202),
    "arm_nn_mat_mult_kernel_s8_s16": (1170, 1192),
    "arm_nn_mat_mult_nt_t_s8": (2334, 1998),
    "arm_nn_transpose_conv_row_s8_s32": (1418, 1126),
    "arm_nn_vec_mat_mult_t_per_ch_s8": (3770, 1424),
    "arm_nn_vec_mat_mult_t_s8": (3730, 1344),
    "arm_transpose_conv_s8": (986, 814),
}
_TRAP = 4  # what stands in for each


def spared_flash(models: Sequence[Prepared], table: ForecastTable) -> Counter[str]:
    """Return the least bytes of Flash that 'specialise: shapes' saves of a shipped table's figures, by op."""
    saved: Counter[str] = Counter()
    for name, op in shapes.spared(models).items():
        if name in _SIZES:
            saved[op] += _SIZES[name][table.build.optimize == "size"] - _TRAP
    return saved


def without(additions: Iterable[Addition], saved: Counter[str]) -> Iterator[Addition]:
    """Yield the additions with the saved Flash taken off the kernels.

    Each op's saving comes off its own code first, and the rest off what ops share.
    """
    left = saved.copy()
    for addition in sorted(additions, key=lambda each: each.part == SHARED):
        flash = addition.size.flash
        if addition.component == "kernels":
            for op in left:
                if addition.part in (op, SHARED):
                    taken = min(flash, left[op])
                    flash -= taken
                    left[op] -= taken
        yield addition._replace(size=Size(flash, addition.size.sram))
