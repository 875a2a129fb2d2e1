"""Compile the probe against the user's headers, and link it with their library and kernels."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from budget import progress
from budget.codegen.resolver import resolver_header
from budget.config.settings import Measuring
from budget.cores import Core
from budget.emulate.cores import check_attributes
from budget.emulate.library.kept import kept
from budget.errors import BudgetError, printable
from budget.linkmap.elf_tables import linked_program
from budget.linkmap.executable import Executable, read_executable
from budget.symbols import tflm_name
from budget.target import Target
from budget.tflm.resolver import Registration
from budget.tflm.tree import TflmTree

_HERE = Path(__file__).parent
PROBE = _HERE / "probe.cc"
_SECONDS = 900  # for one run of the compiler
_MOST_LINES = 8
_HEADERS = ("debug_log.h", "memory_helpers.h", "micro_interpreter.h", "micro_resource_variable.h")
_CXX = ("-std=c++17", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics")
_LANGUAGES: dict[str, tuple[str, ...]] = {
    ".c": ("-x", "c"),
    ".s": (),
    ".cc": _CXX,
    ".cpp": _CXX,
    ".cxx": _CXX,
}
_OPTIONS = ("-Os", "-w", "-ffunction-sections", "-fdata-sections")
_LINK = ("-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections")

# To be done while the compiler runs. A thread would not do: SCons words a stopped build as Python exits.
Work = Callable[[], object] | None


class Recipe(NamedTuple):
    """Everything that decides how the probe is compiled and linked."""

    tree: TflmTree
    library: Path
    core: Core
    target: Target
    logging: bool
    own: Measuring  # the user's compiler, kernels and flags


def build_probe(recipe: Recipe, resolvers: Sequence[Sequence[Registration]]) -> Executable:
    """Build one program that holds all of these resolvers. The host chooses among them by their position."""
    with workshop(recipe) as folder:
        write_resolvers(folder, recipe.tree, resolvers)
        objects = probe_objects(recipe, folder)
        return read_executable(link(recipe, objects, folder / "probe.elf"))


@contextlib.contextmanager
def workshop(recipe: Recipe) -> Iterator[Path]:
    """Yield a temporary folder to build in. Raises BudgetError if the compiler is missing."""
    if not shutil.which(recipe.own.cxx):
        raise BudgetError(
            f"cannot find the compiler '{printable(recipe.own.cxx)}'",
            fix="Install the Arm GNU Toolchain, or name its g++ with --cxx or 'measure: {cxx: PATH}'.",
        )
    with tempfile.TemporaryDirectory(prefix="budget-") as name:
        yield Path(name)


def probe_objects(recipe: Recipe, folder: Path, source: Path = PROBE) -> list[Path]:
    """Return the objects of the probe and then of the user's own kernels, each compiled only if it is new."""
    objects = [kept_object(recipe, source, folder / "probe.o", "-fno-access-control", f"-I{_HERE}")]
    for number, own in enumerate(recipe.own.sources):
        objects.append(
            kept_object(recipe, own, folder / f"{number}.o") if own.suffix.lower() in _LANGUAGES else own
        )
    return objects


def kept_object(recipe: Recipe, source: Path, output: Path, *extra: str, meanwhile: Work = None) -> Path:
    """Compile a source, unless the same compiler has compiled the same text with the same flags before.

    `meanwhile` is called only if it is compiled.
    """

    def make() -> bytes:
        progress.say(f"compiling {source.name}", at_once=True)
        return compile_source(recipe, source, output, *extra, meanwhile=meanwhile).read_bytes()

    if source.suffix.lower() == ".s":
        return compile_source(recipe, source, output, *extra)
    text = compile_source(recipe, source, output, *extra, "-E", "-P").read_bytes()
    compiler = Path(shutil.which(recipe.own.cxx) or "").resolve()
    flags = (
        compiler,
        compiler.stat().st_mtime_ns,
        recipe.core.flags,
        recipe.target.short_enums,
        recipe.own.flags,
    )
    output.write_bytes(kept([text, repr((*flags, _OPTIONS, source.suffix)).encode()], make))
    return output


def write_resolvers(folder: Path, tree: TflmTree, resolvers: Sequence[Sequence[Registration]]) -> None:
    """Write each resolver's header, and one header that lists them all.

    They are as the firmware gets them, so that what is measured is the generated code itself.
    """
    lines = [f'#include "{tree.include_prefix}tensorflow/lite/micro/{header}"' for header in _HEADERS]
    for number, entries in enumerate(resolvers):
        text = resolver_header(f"resolver{number}", entries, include_prefix=tree.include_prefix)
        (folder / f"budget_resolver{number}.h").write_text(text, encoding="utf-8")
        lines.append(f'#include "budget_resolver{number}.h"')
    cases = " ".join(f"X({number}, resolver{number})" for number in range(len(resolvers)))
    lines.append(f"#define BUDGET_RESOLVERS(X) {cases}\n")
    (folder / "budget_resolvers.h").write_text("\n".join(lines), encoding="utf-8")


def compile_source(recipe: Recipe, source: Path, output: Path, *extra: str, meanwhile: Work = None) -> Path:
    """Compile a source as the library was compiled, and return `output`. `meanwhile` is called as it runs."""
    target = recipe.target
    enums = [] if target.short_enums else ["-fno-short-enums"]
    folders = (output.parent, *recipe.own.include, *(own.parent for own in recipe.own.sources))
    status, text = _run(
        output.parent,
        recipe.own.cxx,
        *recipe.core.flags,
        *_LANGUAGES[source.suffix.lower()],
        *(*_OPTIONS, *extra),
        *enums,
        *(f"-D{macro}" for macro in target.defines(recipe.logging)),
        *(f"-I{folder}" for folder in (*folders, *recipe.tree.include_dirs)),
        *recipe.own.flags,
        *("-c", str(source.absolute()), "-o", str(output)),
        meanwhile=meanwhile,
    )
    if not status:
        return output
    errors = _excerpt([line for line in text.splitlines() if "error" in line] or text.splitlines())
    if source in recipe.own.sources:
        raise BudgetError("it does not compile", file=source, fix=f"See --include and --flag.{errors}")
    if "No such file" in text:
        fix = (
            "Build TFLM once, so that it fetches its dependencies, or add the header's folder with --include."
        )
    else:
        fix = "Check --flag and each op's registration. A tree from before November 2022 cannot be measured."
    raise BudgetError("the probe does not compile with this tree", file=recipe.tree.root, fix=fix + errors)


def link(recipe: Recipe, objects: Sequence[Path], output: Path, *extra: str) -> Path:
    """Link objects with the library, and return `output`. Raises BudgetError if the two do not fit."""
    status, text = _run(
        output.parent,
        recipe.own.cxx,
        *(
            *recipe.core.flags,
            *_LINK,
            *extra,
            *recipe.own.flags,
            "-T",
            str(_HERE / "probe.ld"),
            "-o",
            str(output),
        ),
        *(
            "-Wl,--start-group",
            *(str(path.absolute()) for path in (*objects, recipe.library)),
            "-Wl,--end-group",
        ),
    )
    if trouble := _diagnose(recipe, text, failed=bool(status)):
        raise BudgetError(trouble[0], file=recipe.library, fix=trouble[1])
    # The linker merges the attributes of what it links, so these are what the library needs.
    with linked_program(output, "Check --flag.") as probe:
        check_attributes(probe.arm_attributes(), recipe.core, recipe.library)
    return output


def _diagnose(recipe: Recipe, text: str, *, failed: bool) -> tuple[str, str] | None:
    """Return the fault and the fix that follow from what the linker said, or None if the link is sound."""
    own = "\n".join(line for line in text.splitlines() if recipe.library.name in line)
    if found := re.search(r"uses (32-bit|variable-size) enums yet", own):
        short = found[1] != "32-bit"
        return (
            f"the library was built with {'short' if short else '4-byte'} enums, unlike the settings",
            f"Give --{'' if short else 'no-'}short-enums, or set 'short_enums' under 'tflm:'.",
        )
    if not failed:
        return None
    core_fix = "Name the board or --core that it was built for"
    if re.search(r"file format not recognized|file in wrong format|incompatible|EM: \d+|malformed", own):
        return "this is not a library for 32-bit Arm", "Give the one that the firmware links."
    if "VFP register arguments" in text:
        return (
            f"the library passes floats in another way than {recipe.core.name} code does",
            f"{core_fix}, or its float ABI: --flag=-mfloat-abi=softfp.",
        )
    if re.search(r"conflicting (CPU )?architecture", text):
        return f"the library is for another architecture than {recipe.core.name}", f"{core_fix}."
    missing = list(dict.fromkeys(re.findall(r"undefined reference to [`'](.+)'", text)))
    if not missing:
        return "the probe does not link", f"Check --flag and --source.{_excerpt(text.splitlines())}"
    if any("MicroPrintf" in name for name in missing):
        fix = "It was built without logging: give --no-logging, or set 'logging: off'."
    elif any(re.match(r"tflite::Register_.*_INT", tflm_name(name)) for name in missing):
        title = recipe.target.kernel_set.title
        fix = f"It does not hold {title}'s kernels: give --kernels reference, or the library that does."
    else:
        fix = "Add the files that define them with --source, and check that the library is this tree's."
    return "the probe does not link, because the symbols below are missing", fix + _excerpt(missing)


def _excerpt(lines: Sequence[str]) -> str:
    return "".join(f"\n  {printable(line.strip(), 300)}" for line in lines[:_MOST_LINES])


def _run(folder: Path, program: str, *arguments: str | Path, meanwhile: Work = None) -> tuple[int, str]:
    def failure(why: str | None) -> BudgetError:
        return BudgetError(f"cannot run '{printable(program)}' ({why})", fix="Check the toolchain.")

    try:
        process = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Its messages are read, and a compiler that is stopped leaves its own temporary files behind.
            env={**os.environ, "LC_ALL": "C", **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(folder))},
        )
    except OSError as error:
        raise failure(error.strerror) from None
    with process:
        try:
            if meanwhile:
                meanwhile()
            text, _ = process.communicate(timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise failure(f"no end after {_SECONDS} s") from None
        finally:
            process.kill()
    return process.returncode, text.decode(errors="replace")
