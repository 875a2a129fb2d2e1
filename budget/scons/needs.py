"""Gives a build what the generated code needs: macros, TFLM's headers and library, and linker options.

Each is worked out when a command is written. So it makes no difference whether the project sets its own
flags before the builder's call, after it, or for a single target.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from SCons.Node import Node
from SCons.Subst import Literal
from SCons.Util import flatten, is_String

from budget.scons.paths import misread_sign
from budget.scons.settings import Settings

_NEEDS = "_TFLMNEEDS"
_HOST_TEST = "_SKIP_TARGET_CHECK"  # the end of the macro that a test on the host defines
_MACRO_FLAG = re.compile(r"[-/][DU]\s*(\w+)")
_TOOLCHAIN_LIBRARIES = ("m", "c", "g", "gcc", "stdc++", "supc++", "nosys")


class _Needs:
    """What one environment's generated code needs. A clone of the environment shares it."""

    def __init__(self, settings: Settings) -> None:
        needs = settings.facts["needs"]
        self.defines: Sequence[str] = needs["defines"]
        self.folders = [settings.folder(path) for path in needs["include_dirs"]]
        self.to_quote = [folder for folder in self.folders if misread_sign(folder.path)]
        self.library = settings.file(needs["library"]) if needs["library"] else None


def supply(env: Any, settings: Settings) -> None:
    """Have what `env` compiles see the macros and the headers that these settings call for."""
    if _NEEDS not in env:
        env["_TFLMOWNDEFINES"] = env.get("_CPPDEFFLAGS", "")
        env.Replace(_CPPDEFFLAGS="$_TFLMOWNDEFINES $_TFLMDEFINES", _TFLMDEFINES=_defines)
    env[_NEEDS] = needs = _Needs(settings)
    if needs.folders:
        env.AppendUnique(CPPPATH=needs.folders)
    if needs.to_quote and "_TFLMINCLUDES" not in env:
        # They stay in CPPPATH for the scanner, but go into the command by another way.
        env["RDirs"] = partial(_plain_folders, env["RDirs"], needs.to_quote)
        _extend(env, "_CPPINCFLAGS", "_TFLMINCLUDES", _quoted_includes)


def supply_linker_options(env: Any) -> None:
    """Have each program of `env` linked with the generated options that go with its generated sources."""
    if "_TFLMOPTIONS" not in env:
        _extend(env, "LINKFLAGS", "_TFLMOPTIONS", _linker_options)


def library_of(env: Any) -> Any:
    """Return the TFLM library that the generated code of `env` needs, if the settings give one."""
    library = env[_NEEDS].library if _NEEDS in env else None
    return library if library and (library.has_builder() or library.rexists()) else None


def library_flags(target: Any, source: Any, env: Any, for_signature: bool) -> list[Any]:
    """Return the words that link TFLM's library after the project's own, which therefore win."""
    library = library_of(env)
    if not library:
        return []
    # TFLM calls the toolchain's libraries, so those that the project lists have to follow it again.
    names = (name for name in flatten([env.get("LIBS", [])]) if is_String(name))
    again = (f"-l{name}" for name in names if name.removesuffix("_nano") in _TOOLCHAIN_LIBRARIES)
    return [Literal(library.path), *again]


def generated_in(nodes: Iterable[Any]) -> Iterator[Any]:
    """Yield the generated files that go into `nodes`."""
    for node in nodes:
        if getattr(node.attributes, "budget_models", None):
            yield node
        elif node.has_builder():
            yield from generated_in(node.sources)


def _extend(env: Any, name: str, addition: str, value: Callable[..., list[Any]]) -> None:
    """Add a new variable to the end of another. Append would turn a string of flags into one word."""
    env[addition] = value
    if is_String(env.get(name)):
        env[name] = f"{env[name]} ${addition}"
    else:
        env.Append(**{name: [f"${addition}"]})


def _defines(target: Any, source: Any, env: Any, for_signature: bool) -> list[str]:
    """Return the flag of each needed macro that the project neither defines nor undefines itself."""
    wanted = env[_NEEDS].defines
    if not wanted:
        return []
    own = env.subst("$CCFLAGS $CXXFLAGS $CPPFLAGS $_TFLMOWNDEFINES", target=target, source=source)
    if _HOST_TEST in own:
        return []  # it links another TFLM than the one that the settings describe
    settled = _MACRO_FLAG.findall(own)
    return [env.get("CPPDEFPREFIX", "-D") + macro for macro in wanted if macro not in settled]


def _plain_folders(find: Callable[[Any], Any], left_out: Sequence[Any], folders: Any) -> list[Any]:
    return [folder for folder in find(folders) if folder not in left_out]


def _quoted_includes(target: Any, source: Any, env: Any, for_signature: bool) -> list[Any]:
    return [Literal(env.subst("$INCPREFIX") + folder.path) for folder in env[_NEEDS].to_quote]


def _linker_options(target: Any, source: Any, env: Any, for_signature: bool) -> list[str]:
    libraries = (item for item in flatten([env.get("LIBS", [])]) if isinstance(item, Node))
    made = generated_in([*(source or ()), *libraries])
    files = dict.fromkeys(file for node in made for file in node.attributes.budget_options)
    if for_signature:  # SCons would not see a change in a file that is only named in the flags
        return [file.get_content_hash() for file in files if Path(file.abspath).is_file()]
    return [f"@{file.path}" for file in files]
