"""Advice on TFLM's code: unused kernels, general registrations, logging and garbage collection.

These are steps, in that order. Each is priced as if those before it had been taken, so the savings add up.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from budget.errors import listed
from budget.footprint.result import Footprint
from budget.forecast.projection import FORECAST, Addition, application_code, tflm_code
from budget.forecast.table import ForecastTable, Size, op_of, total
from budget.records.forecast import Advice

STRIPPING = "-DTF_LITE_STRIP_ERROR_STRINGS and -DNDEBUG"
_MOST_OPS = 8
_CALIBRATE = " To see the saving, make a table with 'budget calibrate' and pass it with --table."


class Logging(NamedTuple):
    """What is known of the price of TFLM's error strings and checks."""

    pair: tuple[ForecastTable, ForecastTable] | None  # tables for the build, with logging and without
    shares_library: bool = False  # the firmware prints or allocates by itself too
    in_map: int = 0  # the Flash of the strings, which has to do where there are no tables
    kept: Set[int] = frozenset()  # routines of the C library that the tables count, and stripping cannot free

    def stripped(self, registrations: Collection[str]) -> list[Addition]:
        """Return what stripping them changes in a firmware with these registrations."""
        if not self.pair:
            return [Addition("logging", FORECAST, Size(-self.in_map))]
        loud, quiet = self.pair
        return [
            *additions(quiet, registrations, self.kept),
            *removed(additions(loud, registrations, self.kept)),
        ]


class Code(NamedTuple):
    """The TFLM in a firmware, linked or planned."""

    registrations: Set[str]
    best: Mapping[str, str] | None  # for each op of the models, its smallest safe registration
    table: ForecastTable | None  # one that is known to describe it
    logging: Logging | None = None  # None if it has none
    shows_types: bool = True  # a registration for one data type would be named as such
    # The C library's routines that the firmware needs by itself, if known. Finding them reads the ELF.
    own_routines: Callable[[], Set[int] | None] = frozenset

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


def additions(
    table: ForecastTable, registrations: Collection[str], routines: Collection[int] = ()
) -> list[Addition]:
    """Return all that TFLM takes with one resolver, but for the C library's `routines`."""
    return [*tflm_code(table, registrations, None, routines), *application_code([registrations], table)]


def removed(taken: Iterable[Addition]) -> list[Addition]:
    """Return the additions that take these bytes out again."""
    return [each._replace(size=Size().minus(each.size)) for each in taken]


def saving(changes: Iterable[Addition]) -> Size:
    """Return the bytes that these changes save in all."""
    return Size().minus(total(changes))


def registering(code: Code, old: Collection[str], new: Collection[str]) -> list[Addition]:
    """Return what changes when a resolver has the `new` registrations in place of the `old`."""
    assert code.table
    now, then = (additions(code.table, names, code.own_routines() or ()) for names in (old, new))
    return [*then, *removed(now)]


def unused_kernels(code: Code, in_map: Size) -> Iterator[Advice]:
    """Advise dropping the kernels that no model uses.

    `in_map` is what the map charges to those ops alone, which has to do where there is no table.
    """
    if not (ops := code.unused):
        return
    table = code.table
    saved = saving(registering(code, code.registrations, code.used)) if table else in_map
    kernels = "1 kernel is" if len(ops) == 1 else f"{len(ops)} kernels are"
    yield Advice(
        "unused-kernels",
        f"{kernels} linked that no model uses: {listed(ops, _MOST_OPS)}.",
        "Register only the models' ops, as the resolver from 'budget generate' does.",
        *saved,
        source="forecast" if table else "map",
        at_least=not table,
        action="register only the models' ops",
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
    saved = saving(registering(code, code.used, code.smallest)) if ops and code.table else None
    if ops and code.shows_types and (saved is None or saved.flash > 0):
        yield Advice(
            "general-registrations",
            f"The code for every data type is linked where the models need one: {listed(ops, _MOST_OPS)}.",
            change if saved else change + _CALIBRATE,
            flash=saved.flash if saved else None,
            sram=saved.sram if saved else 0,
            source="forecast",
            action="use the generated resolver with 'specialise: on'",
        )


def error_strings(code: Code) -> Iterator[Advice]:
    """Advise stripping TFLM's error strings, unless that is known to save no Flash."""
    if not (logging := code.logging):
        return
    saved = saving(logging.stripped(code.smallest)) if logging.pair or logging.in_map else None
    behind = ", with the printf and malloc behind them" if logging.pair and not logging.shares_library else ""
    if saved is None or saved.flash > 0:
        yield Advice(
            "logging",
            f"TFLM's error strings and checks are linked{behind}.",
            f"For a release, build TFLM and the application with {STRIPPING}, and set 'logging: off'.",
            flash=saved.flash if saved else None,
            sram=max(saved.sram, 0) if saved else 0,
            source="forecast" if logging.pair else "map",
            at_least=not logging.pair,
            action="build TFLM without its error strings",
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
        action="link with --gc-sections",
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
            action="link without libstdc++'s demangler",
        )
