"""Make a forecast table from a TFLM static library."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from budget.config.settings import TFLM_COMPONENTS
from budget.cores import Core, core_of
from budget.errors import BudgetError, printable
from budget.footprint import kernels
from budget.footprint.classify import classify
from budget.forecast.linked import LOG_FUNCTIONS
from budget.forecast.liveness import Kept, Library, kept_by
from budget.forecast.table import ForecastTable, SharedCode, Size, fingerprint, registration_name
from budget.forecast.toolchain import compiler_name, is_for_size, link_libraries, uses_short_enums
from budget.linkmap.archive import read_archive
from budget.linkmap.objects import Origin, read_origin
from budget.records.forecast import Build
from budget.symbols import tflm_name
from budget.target import REFERENCE

Key = TypeVar("Key", int, str)

# What an application calls: the constructor that takes an arena, the destructor, and a few methods.
_CONSTRUCTOR = "tflite::MicroInterpreter::MicroInterpreter"
_METHODS = ("~MicroInterpreter", "AllocateTensors", "Invoke", "input", "output")
_CALLED = (
    *(f"tflite::MicroInterpreter::{method}" for method in _METHODS),
    "tflite::InitializeTarget",
    "tflite::MicroAllocator::used_bytes",
)
_VARIABLES = "tflite::MicroResourceVariables::Create"
# What the resolver's template calls, and what a static interpreter needs to have its destructor run.
_INLINE_CALLS = ("strcmp", "__aeabi_atexit")
# The resolver pairs every other builtin op with the parser that is named after it.
_SHARED_PARSERS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "pool"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), "reducer"),
}


def calibrate(
    path: Path, *, core: Core | None = None, version: str = "", libraries: Sequence[Path] = ()
) -> ForecastTable:
    """Return the forecast table of a TFLM static library. Raises BudgetError if it cannot be measured.

    `libraries` are linked after it: kernels that were built apart, or a C library of the user's choice.
    """
    library = Library(read_archive(path))
    _check_content(library)
    core_roots = [
        name for name in library.index if name.startswith("_ZN") and _is_called_by_application(name)
    ]
    roots = _registration_roots(library.index)
    if not any("AllocateTensors" in name for name in core_roots) or not roots:
        raise BudgetError(
            f"this is not a whole TFLM library: it has no {'kernels' if core_roots else 'MicroInterpreter'}",
            file=path,
            fix="Give libtensorflow-microlite.a, or whatever your build calls it.",
        )
    # Kernels are compiled with options of their own, so one of them has to tell.
    origin = _origin(library, roots.get("FULLY_CONNECTED", next(iter(roots.values())))[0])
    machine = library.member(library.index[core_roots[0]]).machine
    core = core or core_of(machine, origin.attributes)
    runtime_name, runtime = link_libraries(core, libraries)
    others = [Library(read_archive(file)) for file in runtime]
    kept = list(kept_by([library, *others], [[*core_roots, *_INLINE_CALLS], *roots.values()]))

    own = [item for item in kept if not _is_runtime(item, library)]
    names = {tflm_name(symbol) for item in own for symbol in item.section.symbols}
    needed = {name for item in own for name in item.section.far}
    _check_complete(needed.difference(*(each.index for each in (library, *others))), path)
    always = (tflm_name(name) for item in own if item.mask & 1 for name in item.section.far)
    build = Build(
        core=core.name if core else machine.removeprefix("EM_").lower(),
        kernels=(kernels.kernel_set(names, roots, inlined=False) or REFERENCE).name,
        logging=any(name.endswith(LOG_FUNCTIONS) for name in always),
        optimize="size" if is_for_size(origin.attributes) else "default",
        compiler=compiler_name(origin.compiler),
        tflm=version or f"sha256:{_digest(library)}",
        c_library=runtime_name,
        short_enums=uses_short_enums(origin.attributes),
    )
    return ForecastTable(build, tuple(roots), _groups(kept, library))


def _is_called_by_application(symbol: str) -> bool:
    """Whether every application calls this symbol of TFLM's.

    Of a constructor and a destructor, it calls the forms for a whole object: C1 and D1.
    """
    name = tflm_name(symbol)
    if name == _CONSTRUCTOR:
        return re.search("C1E.*Ph", symbol) is not None
    return name in _CALLED and ("~" not in name or "D1E" in symbol)


def _check_content(library: Library) -> None:
    members, path = library.members(), library.archive.path
    if bytecode := [member.name for member in members if member.is_bytecode]:
        raise BudgetError(
            f"{_some(bytecode)} holds only LTO bytecode, which has no size until it is linked",
            file=path,
            fix="Build the library without -flto, or add -ffat-lto-objects.",
        )
    if stripped := [member.name for member in members if member.is_stripped]:
        raise BudgetError(
            f"{_some(stripped)} is stripped of its symbols, so no reference can be followed",
            file=path,
            fix="Use the library as it was built. Stripping only its debug information does no harm.",
        )


def _check_complete(undefined: set[str], path: Path) -> None:
    """Refuse a library whose kernels call a kernel library that was not given.

    One that was built apart would leave most of the kernels out of the table.
    """
    if missing := sorted(name for name in undefined if kernels.kernel_library([name])):
        raise BudgetError(
            f"its kernels call {printable(missing[0])}, which it does not hold",
            file=path,
            fix="Add the library that does with --with-library FILE.",
        )


def _some(names: Sequence[str]) -> str:
    return printable(names[0]) + (f", like {len(names) - 1} more of its objects," if names[1:] else "")


def _registration_roots(symbols: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each registration, the symbols that adding it to a resolver refers to, its own first."""
    plain = {symbol: tflm_name(symbol) for symbol in symbols if symbol.startswith("_ZN6tflite")}
    parsers = {name.lower().removeprefix("tflite::parse"): symbol for symbol, name in plain.items()}
    roots: dict[str, list[str]] = {}
    for symbol, name in plain.items():
        if op := kernels.registered_op(name):
            parser = parsers.get(_SHARED_PARSERS.get(op, op.replace("_", "").lower()))
            variables = [other for other in plain if op == "VAR_HANDLE" and plain[other] == _VARIABLES]
            if not name.endswith("_REF"):
                roots.setdefault(registration_name(op, name), [symbol, *filter(None, [parser]), *variables])
    return dict(sorted(roots.items()))


def _origin(library: Library, symbol: str) -> Origin:
    return read_origin(*library.archive.members[library.index[symbol]], library.archive.path)


def _digest(library: Library) -> str:
    digest = hashlib.sha256()
    for _, content in library.archive.members:
        digest.update(content)
    return digest.hexdigest()[:12]


def _component(item: Kept) -> str:
    section = item.section
    # Without -ffunction-sections a section holds many functions, and only its file can speak for it.
    symbol = section.symbols[0] if section.symbols and section.symbols[0] in section.name else ""
    owner = classify("", item.file.name, section.name, symbol, in_tflm=True).component
    return owner if owner in TFLM_COMPONENTS else "other"


def _is_runtime(item: Kept, library: Library) -> bool:
    return item.library is not library and not kernels.kernel_library([item.file.name])


def _groups(kept: Iterable[Kept], library: Library) -> tuple[SharedCode, ...]:
    components: dict[int, dict[str, Size]] = defaultdict(lambda: defaultdict(Size))
    routines: dict[int, dict[int, Size]] = defaultdict(lambda: defaultdict(Size))
    for item in kept:
        mask = 0 if item.mask & 1 else item.mask >> 1
        if _is_runtime(item, library):
            # A map names only global symbols, so data and static functions go by their file's first.
            globals_ = [name for name in item.section.symbols if name in item.file.defines]
            routine = fingerprint(next(iter(globals_ or item.file.defines), item.file.name))
            routines[mask][routine] = routines[mask][routine].plus(_size(item, item.size + item.padding))
            continue
        for component, size in ((_component(item), item.size), ("other", item.padding)):
            components[mask][component] = components[mask][component].plus(_size(item, size))
    groups = (
        SharedCode(
            users=mask,
            components=dict(_figures(components[mask])),
            routines=[[routine, *size] for routine, size in _figures(routines[mask])],
        )
        for mask in {*components, *routines}
    )
    return tuple(sorted((g for g in groups if g.components or g.routines), key=lambda group: group.users))


def _size(item: Kept, size: int) -> Size:
    return Size(flash=size if item.section.stored else 0, sram=size if item.section.writable else 0)


def _figures(sizes: Mapping[Key, Size]) -> list[tuple[Key, list[int]]]:
    return [(key, list(size)) for key, size in sorted(sizes.items()) if any(size)]
