"""What the link shows about its TFLM: the ops, whose code serves them, and how it was built."""

import re
from collections.abc import Collection, Iterable

from budget.footprint import tflm_names as tflm
from budget.footprint.result import SHARED
from budget.linkmap.image import Image
from budget.op_files import FILE_OPS, op_spelt
from budget.target import KERNEL_SETS, REFERENCE, KernelSet

_REGISTRATION = re.compile(r"::Register_?(\w+?)(?:_INT\d+\w*|_REF|_FLOAT)?$")
# Every optimised kernel set replaces these, so one of them without its library is a reference kernel.
_ALWAYS_OPTIMISED = frozenset(
    (
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "FULLY_CONNECTED",
        "AVERAGE_POOL_2D",
        "MAX_POOL_2D",
        "SOFTMAX",
        "ADD",
        "MUL",
    )
)
_MVE_ONLY = frozenset(
    ("arm_nn_depthwise_conv_nt_t_s8", "arm_nn_depthwise_conv_nt_t_s16", "arm_convolve_even_s4")
)
_DSP_ONLY = "arm_s8_to_s16_unordered_with_offset"
_NOT_MVE = "arm_nn_mat_mult_kernel_row_offset_s8_s16"  # its caller also calls _DSP_ONLY, if the core has DSP
# TFLM's common.cc defines these only without TF_LITE_STATIC_MEMORY, and the last either way.
_ONLY_WITHOUT = ("TfLiteIntArrayCreate", "TfLiteTensorReset")
_ALWAYS = ".text.TfLiteIntArrayGetSizeInBytes"
_MULTILIB = re.compile(r"/(v\d[\d.]*e?-m(?:\.main|\.base)?|rv32\w+|armv\d[\w.-]*m)[/+_]")


def registered_op(name: str) -> str | None:
    """Return the op that a function with this plain name registers."""
    found = _REGISTRATION.search(name) if "::Register" in name else None
    return op_spelt(found[1]) if found else None


def unregistered(objects: Iterable[str], registered: Collection[str]) -> set[str]:
    """Return the ops of these kernels' own files, where none of a file's ops is registered."""
    stems = {_name_parts(member)[0] for member in objects if not is_namesake(member)}
    # Other kernels call what is in the `_common` and `_eval` files.
    own = (FILE_OPS[stem] for stem in stems & FILE_OPS.keys() if not stem.endswith(("_common", "_eval")))
    return {op for ops in own if set(ops).isdisjoint(registered) for op in ops}


def is_namesake(member: str) -> bool:
    """Whether a file only has a kernel's name. Kernels are C++, unlike the microfrontend's window.c."""
    stem, *suffixes = _name_parts(member)
    return stem in FILE_OPS and suffixes[:1] == ["c"]


def _name_parts(member: str) -> list[str]:
    return member.rpartition("/")[2].lower().split(".")


def row_for(name: str, candidates: tuple[str, ...], linked: Collection[str]) -> tuple[str, tuple[str, ...]]:
    """Return the part of `kernels` for a symbol whose file serves the `candidates`, and that part's ops."""
    if op := registered_op(name):
        return op, (op,)
    ops = tuple(sorted(op for op in candidates if op in linked or not linked))
    if len(ops) > 1:
        ops = _mentioned(name, ops) or ops
    if not ops:
        return SHARED, ()
    return " + ".join(ops) if len(ops) <= 2 else f"{ops[0]} + {len(ops) - 1} more", ops


def _mentioned(name: str, ops: tuple[str, ...]) -> tuple[str, ...]:
    """Return the one op of its file that a function is named after: `GreaterEqualEval`, `MaxPrepare`."""
    words = {word.lower() for word in re.findall(r"[A-Z][a-z]+\d*", name)}
    keys = {op: set(op.lower().split("_")) - {"pool", "2d", "reduce"} for op in ops}
    best = max((op for op in ops if keys[op] <= words), key=lambda op: len(keys[op]), default=None)
    return (best,) if best else ()


def kernel_library(names: Iterable[str]) -> KernelSet | None:
    """Return the optimised kernels whose library some of these plain names and file names belong to."""
    found = list(filter(tflm.KERNEL_LIBRARIES.match, names))
    # A vendor's kernels fall back on other libraries, so a link with both holds the vendor's.
    optimised = sorted((k for k in KERNEL_SETS.values() if k.symbols), key=lambda k: not k.wraps_others)
    return next((k for k in optimised if any(re.match(k.symbols, name) for name in found)), None)


def kernel_set(names: Collection[str], ops: Collection[str], inlined: bool) -> KernelSet | None:
    """Return the kernel set that these plain names and file names belong to, or None if they do not show it.

    `inlined` says that LTO may have dissolved any function.
    """
    is_reference = not inlined and not _ALWAYS_OPTIMISED.isdisjoint(ops)
    return kernel_library(names) or (REFERENCE if is_reference else None)


def cmsis_variant(names: Collection[str]) -> str | None:
    """Return which of CMSIS-NN's code these names show: "plain", "dsp" or "mve", or else None.

    The answer is valid only if unused functions were removed, and none was inlined across files.
    """
    if not _MVE_ONLY.isdisjoint(names):
        return None if _DSP_ONLY in names or _NOT_MVE in names else "mve"
    if _DSP_ONLY in names:
        return "dsp"
    return "plain" if _NOT_MVE in names else None


def architecture(archives: Iterable[str]) -> str | None:
    """Return the architecture that the archives' paths show, as "v7e-m", or None.

    The toolchain keeps a C library for each architecture, in a folder named after it.
    """
    return next((found[1] for found in map(_MULTILIB.search, archives) if found), None)


def has_static_memory(image: Image) -> bool | None:
    """Whether TFLM has TF_LITE_STATIC_MEMORY, if the map shows it. Most links drop the telling functions."""
    if any(map(image.mentions, _ONLY_WITHOUT)):
        return False if all(map(image.mentions, _ONLY_WITHOUT)) else None
    return (image.lists_discards and image.discards and image.mentions(_ALWAYS)) or None
