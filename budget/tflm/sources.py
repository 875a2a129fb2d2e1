"""The source files behind each op, by stem."""

from collections.abc import Mapping

from budget.tflm.ops import KERNELS

KERNEL_SOURCES: Mapping[str, tuple[str, ...]] = {
    op: tuple(f"{stem}{suffix}" for stem in kernel.sources or (op.lower(),) for suffix in ("", "_common"))
    for op, kernel in KERNELS.items()
}
