"""What the tool adds to a link: a map, TFLM, the linker scripts as dependencies, and a word when it fails."""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Node.FS import find_file
from SCons.Scanner import FindPathDirs, ScannerBase

from budget.files import decode_text
from budget.installed import FILES
from budget.scons.needs import library_flags, library_of
from budget.scons.paths import require_plain

# -Ttext=0 and its like give an address, not a script.
_SCRIPT_FLAG = r"(?:-T(?!(?:text|data|bss|\w+-segment)(?:=|$))|--script=?|--default-script=?|-dT)(.*)"
_MAP_FLAG = r"--?Map=?(.*)"
_INCLUDE = re.compile(r'\bINCLUDE\s+(?:"([^"]+)"|([^\s;]+))')
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def declared_map(program: Any) -> Any:
    """Return the map that the link of `program` already writes, if it does."""
    paths = _option_values(_linker_words(program), _MAP_FLAG)
    return program.fs.File(paths[-1], program.fs.Top) if paths else None


def request_map(program: Any, map_file: Any) -> None:
    """Make the link of `program` write `map_file`, and leave every other link as it is."""
    require_plain(map_file)
    if "%" in map_file.path:
        raise StopError(
            f"{map_file.path}: GNU ld cannot write a map with '%' in its path. Choose another name."
        )
    own = program.get_env()
    _override(
        program,
        # A function, so that flags which are added to the environment after this call still count.
        _OTHERLINKFLAGS=lambda target, source, env, for_signature: own.get("LINKFLAGS", ""),
        _MAPFILE=map_file,
        # Not -Wl, which would split a path at its commas.
        LINKFLAGS=["$_OTHERLINKFLAGS", "-Xlinker", "-Map=${_MAPFILE}"],
    )


def keep_for_run(program: Any) -> None:
    """Under LTO, keep the functions of TFLM's that a run of the firmware calls."""
    own = program.get_executor().get_build_env()  # the node remembers one from before the map was asked for

    def flags(target: Any, source: Any, env: Any, for_signature: bool) -> list[str]:
        has_lto = "-flto" in env.subst("$_PLAINLINKFLAGS $CCFLAGS $CXXFLAGS", target=target, source=source)
        return [f"-Wl,{flag}" for flag in FILES["keep"].read_text().split()] if has_lto else []

    _override(
        program,
        _PLAINLINKFLAGS=lambda target, source, env, for_signature: own.get("LINKFLAGS", ""),
        _KEEPFLAGS=flags,
        LINKFLAGS=["$_PLAINLINKFLAGS", "$_KEEPFLAGS"],
    )


def link_library(program: Any) -> None:
    """Add to the link of `program` the TFLM library that its generated code needs, if there is one."""
    own = program.get_env()
    _override(
        program,
        _OTHERLIBFLAGS=lambda target, source, env, for_signature: own.get("_LIBFLAGS", ""),
        _TFLMLIBFLAGS=library_flags,
        _LIBFLAGS="$_OTHERLIBFLAGS $_TFLMLIBFLAGS",
    )


def watch_link(program: Any, on_failure: Callable[[], None], *, stands_for: Any = None) -> None:
    """Make the link of `program` depend on its scripts, and call `on_failure` when the linker fails.

    It also takes on whatever the node `stands_for` is made to depend on.
    """
    spawn = program.get_env()["SPAWN"]

    def run_linker(shell: str, escape: Any, command: str, arguments: Any, environment: Any) -> Any:
        # ld translates the words of its map.
        status = spawn(shell, escape, command, arguments, {**environment, "LC_ALL": "C"})
        if status:
            on_failure()
        return status

    _override(program, SPAWN=run_linker)
    libraries = program.builder.target_scanner

    def scan(node: Any, env: Any, path: Any) -> list[Any]:
        if node is not program:
            return []  # what is found for one target of a link counts for all
        found = list(libraries(node, env, libraries.path(env, program.cwd))) if libraries else []
        found += _scripts(program, env)
        if "_TFLMLIBFLAGS" in env and (library := library_of(env)):
            found.append(library)
        if stands_for is not None:
            found += [*stands_for.depends, *(stands_for.prerequisites or ())]
        return found

    # A scanner runs once every SConscript has been read, so it sees flags that are added after this call.
    builder = copy.copy(program.builder)
    builder.target_scanner = ScannerBase(scan, "linker scripts")
    for node in program.get_executor().get_all_targets():
        node.builder = builder  # builder_set() would also drop the executor that the targets share


def _override(program: Any, **variables: object) -> None:
    """Set construction variables for this one link."""
    executor = program.get_executor()
    executor.overridelist = [*executor.overridelist, variables]
    executor.cleanup()  # it remembers its environment


def _linker_words(program: Any) -> list[str]:
    """Return LINKFLAGS as the linker sees them, with -Wl and -Xlinker unwrapped."""
    lines = program.get_build_env().subst_list("$LINKFLAGS", target=[program], source=program.sources)
    words: list[str] = []
    for word in (str(word).replace('"', "") for line in lines for word in line):
        if word != "-Xlinker":
            words += word.split(",")[1:] if word.startswith("-Wl,") else [word]
    return words


def _option_values(words: Sequence[str], pattern: str) -> list[str]:
    """Return the values of an option, which may be part of its word or be the next one."""
    matches = ((re.fullmatch(pattern, word), after) for word, after in pairwise([*words, ""]))
    return [value for match, after in matches if match and (value := match[1] or after)]


def _scripts(program: Any, env: Any) -> Iterator[Any]:
    """Yield the scripts named in LINKFLAGS and those that they include, looked up as ld does."""
    top, words = program.fs.Top, _linker_words(program)
    folders: Sequence[Any] = (
        top,
        *(top.Dir(folder) for folder in _option_values(words, r"-L(.*)")),
        *FindPathDirs("LIBPATH")(env, program.cwd),
    )
    names, seen = _option_values(words, _SCRIPT_FLAG), set()
    while names:
        script = find_file(names.pop(0), tuple(folders))
        if script is None or script in seen:
            continue
        seen.add(script)
        yield script
        # SCons scans again once a generated script has been built.
        path = Path(script.rfile().abspath if script.has_builder() else script.srcnode().abspath)
        if path.is_file():
            text = _COMMENT.sub(" ", decode_text(path.read_bytes()))
            names += [quoted or bare for quoted, bare in _INCLUDE.findall(text)]
