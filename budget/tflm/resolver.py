"""Chooses the registrations that a set of models needs."""

from collections.abc import Sequence

from msgspec import Struct

from budget.errors import BudgetError, printable, suggest
from budget.model.graph import Node
from budget.tflm.kernel import Kernel
from budget.tflm.prepare import Prepared
from budget.tflm.releases import NEWEST
from budget.tflm.runtime import Runtime


class Registration(Struct, frozen=True):
    """One call that adds an op to a resolver."""

    op: str
    method: str  # of MicroMutableOpResolver; "AddCustom" for the user's own op
    specialised: str | None = None  # the function whose result is passed to the method
    header: str | None = None  # which declares that function
    is_custom: bool = False


def choose_registrations(
    models: Sequence[Prepared], specialise: bool = True, reserved: Sequence[str] = ()
) -> tuple[Registration, ...]:
    """Return one registration for each op that some node uses or that is reserved, sorted by op."""
    uses: dict[tuple[str, bool], tuple[Kernel | None, set[str]]] = {}
    # A type's name alone decides below: prepare() has refused the nodes that its code could not run.
    for model in models:
        for node, kernel, _, _, is_unchecked in model.nodes:
            suffixes = uses.setdefault((node.op, node.is_custom), (kernel, set()))[1]
            if kernel and kernel.specialised:
                suffixes.add("" if is_unchecked else node.type_suffix)
    for op in reserved:  # the general registration, since a later model may have any type
        uses.update([reserved_kernel(op, models[0].runtime)])
    chosen = []
    for (op, is_custom), (kernel, suffixes) in sorted(uses.items()):
        if kernel is None:
            mine = models[0].runtime.declared[op]
            chosen.append(
                Registration(
                    op, "AddCustom", specialised=mine.registration, header=mine.header, is_custom=True
                )
            )
            continue
        special, function, header = kernel.specialised, None, None
        if specialise and special and len(suffixes) == 1:
            (suffix,) = suffixes
            if suffix in special.suffixes:
                function, header = f"{special.function}_{suffix}", special.header
        chosen.append(
            Registration(op, kernel.method, specialised=function, header=header, is_custom=is_custom)
        )
    return tuple(chosen)


def reserved_kernel(op: str, runtime: Runtime) -> tuple[tuple[str, bool], tuple[Kernel | None, set[str]]]:
    """Return the entry that `choose_registrations` keeps for a reserved op.

    That is the op with whether it is custom, and its kernel with the empty suffix of the general
    registration. Raises BudgetError for an op that TFLM lacks and that has no declared registration.
    """
    is_custom = op not in NEWEST.builtin
    kernel = runtime.kernel(Node(subgraph=0, index=0, op=op, is_custom=is_custom, inputs=(), outputs=()))
    if not (kernel or (op in runtime.declared and runtime.declared[op].registration)):
        fix = f"{suggest(op, NEWEST.builtin)} An op of your own needs its registration under 'ops:'."
        raise BudgetError(f"TFLM has no op '{printable(op)}' to reserve", place="reserve_ops", fix=fix)
    return (op, is_custom), (kernel, {""})
