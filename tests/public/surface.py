"""Lists what users can name, one fact to a line. Run as a module, it adds the new lines to surface.txt.

A line reads `subject` or `subject: fact`. No line holds a type, a module's place or the wording of a help.
"""

import argparse
import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path, PurePath
from unittest import mock

from budget.cli import main
from budget.config import Overrides
from budget.errors import BudgetError
from budget.report import read_report, render

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SURFACE = HERE / "surface.txt"
STORED = HERE / "stored"
EXAMPLE = ROOT / "examples" / "kws" / "kws.tflite"
TREE = ROOT / "tests" / "double"
REPORTS = sorted(STORED.glob("**/reports/*.json"))
EVERY_KEY = STORED / "config" / "every-key"

PACKAGES = ("api",)
OTHER_NAMES = (
    "config.Overrides",
    "config.load_config",
    "config.load_board_configs",
    "report.render",
    "report.read_report",
    "errors.BudgetError",
)
# What the manual and the examples read of `env.BudgetSettings()`.
SETTINGS_SHOWN = """
    board.name board.banks[].name board.banks[].memory board.banks[].origin board.banks[].length core.flags
    defines measure.library models[].path path target.short_enums tflm
"""
REQUIRED = ": required"


def listing():
    """Every fact about the package as it is now."""
    parts = (python_names, commands, scons_names, cmake_functions, report_keys, generated_names)
    return {line for part in parts for line in part()}


def broken(pinned, fresh):
    """The pinned facts that no longer hold, and the new demands on callers of what was pinned."""
    lost = {line for line in pinned - fresh if not line.endswith(REQUIRED)}
    demands = {line for line in fresh - pinned if line.endswith(REQUIRED) and _owner(line) in pinned}
    return sorted({f"lost: {line}" for line in lost} | {f"new: {line}" for line in demands})


def _owner(line):
    """The function or command of a line such as `f(x): required` or `budget check --out: required`."""
    return re.sub(r"(\(\w+\)| \S+)$", "", line.removesuffix(REQUIRED))


def python_names():
    for package in ("budget", *(f"budget.{name}" for name in PACKAGES)):
        module = importlib.import_module(package)
        for name in module.__all__:
            yield from describe(f"{package}.{name}", getattr(module, name))
    for path in OTHER_NAMES:
        module, name = path.split(".")
        yield from describe(f"budget.{path}", getattr(importlib.import_module(f"budget.{module}"), name))
    yield from (f"budget.errors.BudgetError.{name}" for name in _public(vars(BudgetError("fault"))))


def describe(name, value):
    """The facts about a class, a function or a constant."""
    yield name
    if inspect.isclass(value):
        yield from _class(name, value)
    elif callable(value):
        yield from parameters(name, value)


def _class(name, kind):
    """A record's fields are pinned by their names, and not by their positions."""
    is_record = dataclasses.is_dataclass(kind)
    yield from (line for line in parameters(name, kind) if not (is_record and ": position" in line))
    if issubclass(kind, Exception):
        yield f"{name}: is a kind of Exception"


def parameters(name, function, skip=0):
    """How each parameter is passed, and its default. `skip` leaves out `self`."""
    for position, parameter in enumerate(list(inspect.signature(function).parameters.values())[skip:], 1):
        subject = f"{name}({parameter.name})"
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}({'**' if parameter.kind is parameter.VAR_KEYWORD else '*'})"
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{subject}: position {position}"
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            yield f"{subject}: keyword"
        is_required = parameter.default is parameter.empty
        yield subject + (REQUIRED if is_required else f": default {_shown(parameter.default)}")


def _shown(value):
    """A plain value as Python writes it. A sentence may be reworded, and an object's class renamed."""
    if isinstance(value, PurePath):
        return repr(value.as_posix())
    if isinstance(value, str) and " " in value:
        return "a sentence"
    return repr(value) if isinstance(value, str | int | tuple | None) else "an object"


def _public(names):
    return [name for name in names if not name.startswith("_")]


def commands():
    top = _parser("--help")
    yield from _arguments("budget", [action for action in top._actions if action.option_strings])
    for name in _subcommands(top):
        parser = _parser(name, "--help")
        yield from _arguments(f"budget {name}", _subcommands(parser).get(name, parser)._actions)


class _Parsing(BaseException):
    """Stops the command at the moment when it hands its arguments to a parser."""


def _parser(*argv):
    def stop(parser, *_, **__):
        raise _Parsing(parser)

    parse = {"parse_known_args": stop, "parse_known_intermixed_args": stop}
    try:
        with mock.patch.multiple(argparse.ArgumentParser, **parse):
            main(list(argv))
    except _Parsing as stopped:
        return stopped.args[0]
    raise AssertionError(f"budget {' '.join(argv)} parsed nothing")


def _subcommands(parser):
    return next((action.choices for action in parser._actions if action.nargs == argparse.PARSER), {})


def _arguments(command, actions):
    yield command
    positionals = [action for action in actions if not action.option_strings]
    for action in actions:
        for name in action.option_strings or [f"#{positionals.index(action) + 1}"]:
            subject = f"{command} {name}"
            yield f"{subject}: takes {'no value' if action.nargs == 0 else 'a value'}"
            yield from (f"{subject}: allows {choice!r}" for choice in action.choices or ())
            if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
                yield f"{subject}: may be repeated"
            if action.required and action.nargs not in ("*", "?"):
                yield subject + REQUIRED


_SCONSTRUCT = """
import json
import sys
from pathlib import Path

sys.path.insert(0, {root!r})
import budget
from tests.public import surface

DefaultEnvironment(tools=[])
env = Environment(tools=["cc", "link"], PROGSUFFIX=".elf")
Path("result.json").write_text(json.dumps({expression}))
"""


def in_scons(expression):
    """The value of a Python expression in an SConstruct that has `env`, `budget` and `surface`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "SConstruct").write_text(_SCONSTRUCT.format(root=str(ROOT), expression=expression))
        command = [sys.executable, "-m", "SCons", "-Q", "SConstruct"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(Path(folder, "result.json").read_text())


def scons_names():
    yield from (f"scons $BUDGET_{field.name.upper()}" for field in dataclasses.fields(Overrides))
    yield from in_scons("list(surface.tool_names(env, budget.generate))")


def tool_names(env, tool):
    """What the tool adds to an environment, and the files that its builders declare. Runs under scons."""
    from budget.scons.platformio import add_budget

    yield from describe("budget.scons.platformio.add_budget", add_budget)
    methods, variables = set(dir(env)), set(env.keys())
    env.Tool(tool)
    for name in _public(set(dir(env)) - methods):
        yield f"scons env.{name}"
        yield from parameters(f"scons env.{name}", getattr(env, name).method, skip=1)
    yield from (f"scons ${name}" for name in _public(set(env.keys()) - variables))

    settings = plain(env.BudgetSettings(BUDGET_CONFIG=str(EVERY_KEY / "utf-8.yaml"), BUDGET_TFLM=str(TREE)))
    shown = {f".{path}" for path in SETTINGS_SHOWN.split()}
    yield from (f"scons env.BudgetSettings(){path}" for path in key_paths("", settings) if path in shown)

    env.Replace(BUDGET_MODELS=[str(EXAMPLE)])
    for name in ("TflmSources", "TflmResolver", "TflmArena", "TflmModel"):
        yield from (f"scons env.{name}: makes {node.name}" for node in getattr(env, name)(name))
    env.BudgetedProgram("BudgetedProgram/firmware", ["main.o"], formats=["html"])
    env.BudgetCheck(env.Program("BudgetCheck/firmware", ["main.o"]))
    for name in ("BudgetedProgram", "BudgetCheck"):
        made = (node for node in env.Dir(name).glob("*") if node.has_builder())
        yield from (f"scons env.{name}: makes {node.name}" for node in made)
    yield from (
        f"scons alias budget: builds {Path(n.path).as_posix()}" for n in env.Alias("budget")[0].sources
    )


def plain(value):
    """What `env.BudgetSettings()` returns, as JSON values."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "__dict__"):
        return {name: plain(getattr(value, name)) for name in _public(vars(value))}
    return value


def key_paths(path, value):
    """The path of every key in a JSON value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(f"{path}[]", item)


def budget(*argv):
    """The command's exit status, and what it prints."""
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as out:
        return main([str(word) for word in argv]), out.buffer.getvalue().decode()


def cmake_functions():
    text = Path(budget("locate", "cmake")[1].strip()).read_text()
    yield from (f"cmake variable {name}" for name in re.findall(r"^find_program\((\w+)", text, re.MULTILINE))
    for name, arguments, body in re.findall(r"(?ms)^function\(([a-z]\w*)(.*?)\)(.*?)^endfunction", text):
        subject = f"cmake {name}"
        yield subject
        yield f"{subject}: takes {len(arguments.split())} argument(s) before its keywords"
        lists = re.findall(r'"(.*?)"', re.search(r"cmake_parse_arguments\((.*?)\)", body, re.DOTALL)[1])
        for words, takes in zip(lists, ("no value", "a value", "a list"), strict=True):
            yield from (f"{subject} {word}: takes {takes}" for word in words.split(";") if word)
        for suffix in re.findall(r"add_custom_target\(\$\{\w+\}(\w+)", body):
            yield f"{subject}: adds the target <target>{suffix}"


def report_keys():
    for path in REPORTS:
        yield from key_paths("report.json $", json.loads(render(read_report(path), "json")))


def generated_names():
    alone = [EXAMPLE, "--limit", "arena.sram=64K"]
    shared = [EXAMPLE, EXAMPLE, "--name=first", "--name=second", "--share=resolver", "--share=arena"]
    with tempfile.TemporaryDirectory() as folder:
        for flags in (alone, shared):
            assert budget("generate", "--no-config", "--out", folder, *flags)[0] == 0
        for path in Path(folder).iterdir():
            yield f"generated {path.name}"
            yield from (f"generated {path.name}: {name}" for name in _c_names(path.read_text()))


def _c_names(text):
    """A file's macros and C++ names. Those that end in an underscore are its own business."""
    macros = re.findall(r"^#(?:define|ifndef) (\w+)", text, re.MULTILINE)
    yield from (f"macro {name}" for name in macros if not name.endswith("_"))
    yield from (f"C array {name}" for name in re.findall(r"_Alignas\(.* (\w+)\[", text))
    for space, body in re.findall(r"(?ms)^namespace (\w+) \{(.*?)\}(?:  // namespace|$)(?!\n\n\})", text):
        for name in re.findall(r"\b(?:constexpr|using|extern|inline)\b[\w ]* (\w+)(?: =|\[|\()", body):
            yield f"{space}::{name}"


def pinned():
    return set(SURFACE.read_text().splitlines())


if __name__ == "__main__":
    old, new = pinned(), listing()
    if faults := broken(old, new):
        sys.exit("\n".join(faults))
    SURFACE.write_text("".join(f"{line}\n" for line in sorted(old | new)))
    print(f"Added {len(new - old)} line(s).")
