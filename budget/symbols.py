"""Symbol names: found in section names, reduced for matching, and demangled for people."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import lru_cache

_SECTION_SYMBOL = re.compile(
    r"(?:\.(?:text|literal|[st]?(?:ro)?data|[st]?bss|time_critical|gcc_except_table|ARM\.ex(?:idx|tab)\.text)"
    r"(?>\.(?:startup|unlikely|hot|exit|rel\.ro\.local|rel\.ro|rel\.local|rel)(?=\.|$)|)|\.gnu\.linkonce\.\w|i)"
    r"\.(?!(?:str\d|cst\d))([A-Za-z_][\w$.]*+)"
)
MERGEABLE = re.compile(r"\.(str\d+\.\d+|cst\d+)$")
_CLONE_SUFFIX = re.compile(r"[.$](?:constprop|isra|part|cold|llvm)\b.*")
_MANGLED_PREFIX = re.compile(r"_Z(?:T[VISTHW]|GV|Th?n?\d+_|Tv\w+?_\w+?_)?(Z*)(N[rVKRO]*)?(St)?")
_MANGLED = re.compile(r"[\w.$]{3,4096}", re.ASCII)
_SUFFIX = re.compile(r"[.$].*")
_LENGTH = re.compile(r"L?(\d{1,4})")
_LOCAL_NAME = re.compile(r"E(\d{1,3})(?=[A-Za-z_])")
_DESCRIPTION = re.compile(r"^.{0,30}?(?: for | thunk to )")
_BRACKETS = re.compile(r"([<>()\[\]])")
_DEMANGLERS = (
    "c++filt",
    "arm-none-eabi-c++filt",
    "llvm-cxxfilt",
    "xtensa-esp-elf-c++filt",
    "riscv32-esp-elf-c++filt",
)
# What was in tflite::micro before the rest of TFLM moved there: the helpers that kernels share.
_KERNEL_HELPERS = (
    r"Get(Mutable)?Eval(In|Out)put|Get(Optional)?Tensor(Data|Shape)|RegisterOp|HaveSameShapes|KernelRunner"
    r"|RuntimePaddingType|CreateWritableTensorDims|Copy(Op|Subgraph)|PrintNBytes|MakeUnpackedInt4Tensor"
)
_MOVED = re.compile(rf"tflite::micro::(?!{_KERNEL_HELPERS})")
# The function that runs a model which Edge Impulse's EON has compiled.
EON_INVOKE = re.compile(r"(trained_model|tflite_learn_\w+|tflite_dsp_\w+)_invoke")
_LONGEST = 4096  # characters of a name that are looked at
_DEMANGLER_SECONDS = 20


def section_symbol(section: str) -> str:
    """Return the symbol that -ffunction-sections or -fdata-sections named a section after, or else ""."""
    found = _SECTION_SYMBOL.fullmatch(section)
    if not found:
        return ""
    name = found[1]
    return _CLONE_SUFFIX.sub("", MERGEABLE.sub("", name)) if "." in name or "$" in name else name


@lru_cache(maxsize=1 << 16)
def plain_name(symbol: str) -> str:
    """Return `a::B::f` for any spelling of a symbol.

    The result has no parameters, template arguments or anonymous namespaces. It needs no demangler, so
    attribution is the same on every machine. A mangled name is read only as far as its first template
    argument or operator.
    """
    symbol = symbol[:_LONGEST]
    if symbol.startswith("_Z"):
        return _plain_mangled(_SUFFIX.sub("", symbol)) or symbol
    if symbol.isidentifier():
        return symbol
    depth, kept = 0, []
    for token in _BRACKETS.split(_DESCRIPTION.sub("", symbol).replace("(anonymous namespace)::", "")):
        if token in ("<", "(", "["):
            depth += 1
        elif token in (">", ")", "]"):
            depth = max(0, depth - 1)
        elif not depth:
            kept.append(token)
    words = re.sub(r" (const|volatile)\b", "", re.split(r"\boperator\b", "".join(kept))[0]).split()
    if not words:
        return symbol
    # What comes before the last word is a return type; what follows a dot numbers a static or a clone.
    return _SUFFIX.sub("", words[-1]).rstrip(":") or symbol


def tflm_name(symbol: str) -> str:
    """Return the plain name that a symbol has in every release of TFLM. Match TFLM's names by this only.

    In October 2026 TFLM moved from `tflite` into `tflite::micro`. Both give `tflite::MicroInterpreter`.
    """
    name = plain_name(symbol)
    moved = _MOVED.match(name)
    return f"tflite::{name[moved.end() :]}" if moved else name


def _plain_mangled(symbol: str) -> str:
    prefix = _MANGLED_PREFIX.match(symbol)
    assert prefix is not None
    scopes, position = ["std"] if prefix[3] else [], prefix.end()
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[1])
        scopes.append(symbol[length.end() : position])
        if not prefix[2]:
            break
    if scopes and prefix[2] and symbol.startswith(("C", "D"), position):
        scopes.append(f"~{scopes[-1]}" if symbol[position] == "D" else scopes[-1])
    if prefix[1]:
        # A function's static: its own name ends the symbol, perhaps with a number to tell it from another.
        for local in _LOCAL_NAME.finditer(symbol, position):
            end = local.end() + int(local[1])
            if end <= len(symbol) and re.fullmatch(r"(_+\d+_?)?", symbol[end:]):
                scopes.append(symbol[local.end() : end])
                break
    return "::".join(scope for scope in scopes if not scope.startswith("_GLOBAL__N"))


def demangle(symbols: Iterable[str]) -> dict[str, str]:
    """Return the readable form of each C++ symbol, from one run of a demangler. Empty if none can be run."""
    mangled = sorted(s for s in set(symbols) if s.startswith("_Z") and _MANGLED.fullmatch(s))
    program = next(filter(None, map(shutil.which, _DEMANGLERS)), None) if mangled else None
    if program is None:
        return {}
    # Demanglers give up on a variable with a suffix such as `.lto_priv.0`.
    stems = [_SUFFIX.sub("", symbol) for symbol in mangled]
    try:
        run = subprocess.run(
            [program, "-n"],
            input="\n".join(stems).encode() + b"\n",
            capture_output=True,
            timeout=_DEMANGLER_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return {}
    lines = run.stdout.decode(errors="replace").splitlines()
    if len(lines) != len(mangled):
        return {}
    return {
        symbol: line + symbol[len(stem) :] for symbol, stem, line in zip(mangled, stems, lines, strict=True)
    }


def short_symbol(symbol: str) -> str:
    """Return a symbol without its parameters. Bytes with no symbol keep their label, as "(.rodata)"."""
    return symbol if symbol.startswith("(") and not symbol.startswith("(anonymous") else plain_name(symbol)


def short_file(file: str) -> str:
    """Return an object without its archive: `printf.o` for `libc.a(printf.o)`."""
    _, bracket, member = file.partition(".a(")
    return member.removesuffix(")") if bracket else file
