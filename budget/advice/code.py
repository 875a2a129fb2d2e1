"""Advice on TFLM's code: unused kernels, general registrations, logging and garbage collection.

These are steps, in that order. Each is priced as if those before it had been taken, so the savings add up.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from budget.errors import listed
from budget.footprint.result import Footprint
from budget.forecast.projection import application_code
from budget.forecast.table import ForecastTable, Size, op_of, total
from budget.records.forecast import Advice

_MOST_OPS = 8
_CALIBRATE = " To see the saving, make a table with 'budget calibrate' and pass it with --table."


class Code(NamedTuple):
    """The TFLM in a firmware, linked or planned."""

    registrations: Set[str]
    best: Mapping[str, str] | None  # for each op of the models, its smallest safe registration
    table: ForecastTable | None  # one that is known to describe it

    @property
    def unused(self) -> list[str]:
        """The registered ops that no model uses, sorted. There are none if the models are not known."""
        return sorted(set(map(op_of, self.registrations)) - set(self.best)) if self.best is not None else []

    @property
    def used(self) -> set[str]:
        """The registrations of the models' ops, or all of them if the models are not known."""
        return {name for name in self.registrations if self.best is None or op_of(name) in self.best}

    @property
    def smallest(self) -> set[str]:
        """The used registrations, specialised wherever this TFLM can be."""
        offered = self.table.registrations if self.table else None
        best = {name: (self.best or {}).get(name, name) for name in self.used}
        return {new if offered is None or new in offered else old for old, new in best.items()}


def cost(table: ForecastTable, registrations: Collection[str], routines: Collection[int] = ()) -> Size:
    """Return all that TFLM takes with one resolver, but for the C library's `routines`."""
    inline = total(application_code([registrations], table))
    return total(table.charges(registrations, routines=routines)).plus(inline)


def unused_kernels(code: Code, in_map: Size) -> Iterator[Advice]:
    """Advise dropping the kernels that no model uses.

    `in_map` is what the map charges to those ops alone, which has to do where there is no table.
    """
    if not (ops := code.unused):
        return
    table = code.table
    saving = cost(table, code.registrations).minus(cost(table, code.used)) if table else in_map
    kernels = "1 kernel is" if len(ops) == 1 else f"{len(ops)} kernels are"
    yield Advice(
        "unused-kernels",
        f"{kernels} linked that no model uses: {listed(ops, _MOST_OPS)}.",
        "Register only the models' ops, as the resolver from 'budget generate' does.",
        *saving,
        source="forecast" if table else "map",
        at_least=not table,
    )


def unregistered_kernels(ops: Sequence[str], in_map: Size) -> Iterator[Advice]:
    """Advise leaving out the kernels that nothing registers. The map charges them `in_map`."""
    if ops and any(in_map):
        yield Advice(
            "unregistered-kernels",
            f"Code is linked for kernels that nothing registers: {listed(ops, _MOST_OPS)}.",
            "Leave their files out, or link TFLM as an archive. 'budget why' shows what keeps one.",
            *in_map,
        )


def general_registrations(code: Code, change: str) -> Iterator[Advice]:
    """Advise registering a kernel for one data type where that is smaller. `change` says how."""
    ops = sorted(code.used - code.smallest)
    saving = cost(code.table, code.used).minus(cost(code.table, code.smallest)) if code.table else None
    if ops and (saving is None or saving.flash > 0):
        yield Advice(
            "general-registrations",
            f"The code for every data type is linked where the models need one: {listed(ops, _MOST_OPS)}.",
            change if saving else change + _CALIBRATE,
            flash=saving.flash if saving else None,
            sram=saving.sram if saving else 0,
            source="forecast",
        )


def error_strings(saving: Size | None, source: str, with_c_library: bool) -> Iterator[Advice]:
    """Advise stripping TFLM's error strings, unless that saves no Flash. `saving` is None if not known."""
    behind = ", with the printf and malloc behind them" if with_c_library else ""
    if saving is None or saving.flash > 0:
        yield Advice(
            "logging",
            f"TFLM's error strings and checks are linked{behind}.",
            "For a release, build TFLM and the application with -DTF_LITE_STRIP_ERROR_STRINGS and -DNDEBUG, "
            "and set 'logging: off'.",
            flash=saving.flash if saving else None,
            sram=max(saving.sram, 0) if saving else 0,
            source=source,
            at_least=source == "map",
        )


def assertions(flash: int) -> Iterator[Advice]:
    """Advise building TFLM without its assertions, if they take any Flash."""
    if flash > 0:
        yield Advice(
            "assertions",
            "TFLM's error strings are stripped, but its assertions are linked, with fprintf and malloc.",
            "Build TFLM with -DNDEBUG too.",
            flash,
            source="forecast",
            at_least=True,
        )


def no_garbage_collection(flash: int | None, *, is_assumed: bool = False) -> Iterator[Advice]:
    """Advise linking with --gc-sections. `is_assumed` says that TFLM is only forecast so far."""
    harm = "TFLM would take more than is forecast" if is_assumed else "each of TFLM's files is linked whole"
    yield Advice(
        "no-gc-sections",
        f"The linker removed no unused sections, so {harm}.",
        "Compile with -ffunction-sections and -fdata-sections, and link with -Wl,--gc-sections.",
        flash,
        source="forecast",
        at_least=True,
    )


def demangler(footprint: Footprint) -> Iterator[Advice]:
    """Advise dropping libstdc++'s demangler, if it is linked."""
    libraries = footprint.component("libraries")
    items = (item for part in (libraries.parts if libraries else ()) for item in part.contributors)
    if flash := sum(item.flash for item in items if "cp-demangle" in item.object):
        yield Advice(
            "demangler",
            "libstdc++'s demangler is linked, only to name the exception that ends the program.",
            "Link with --specs=nano.specs, or define your own __gnu_cxx::__verbose_terminate_handler().",
            flash,
            at_least=True,
        )
