"""The generated code and the gate in a PlatformIO project, whose build is an SCons build."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Node import Node
from SCons.Script import COMMAND_LINE_TARGETS, Default
from SCons.Util import flatten

from budget.scons import add_builders
from budget.scons.needs import supply
from budget.scons.settings import Settings
from budget.scons.sources import SOURCE_SUFFIXES

# These link another program than the one that ships: the unit tests, or one compiled for the debugger.
_UNGATED = frozenset(("__test", "__debug", "sizedata"))


def add_budget(env: Any, projenv: Any, *, sources: bool = True, **settings: object) -> None:
    """Add the generated code and the gate to a PlatformIO build. Call this from a `post:` script.

    With `sources=False`, add only the gate. `settings` are the tool's construction variables, and the
    keywords of `env.BudgetCheck`. If budget.yaml has a variant with the environment's name, that is in force.
    """
    if "nobuild" in COMMAND_LINE_TARGETS:
        return
    program = env.get("PIOMAINPROG")
    if not program:
        raise StopError("budget: there is no program yet. List this script as 'post:' in extra_scripts.")
    add_builders(env)
    env.SetDefault(BUDGET_BUILD_TYPE="$PIOENV")
    env.Replace(**{key: settings.pop(key) for key in list(settings) if key.startswith("BUDGET_")})
    if sources:
        _add_sources(env, projenv)
    if _UNGATED.isdisjoint(COMMAND_LINE_TARGETS):
        gate = env.BudgetCheck(program, **settings)
        Default(gate)
        env.Depends([env.Alias(name) for name in ("buildprog", "upload")], gate)


def _add_sources(env: Any, projenv: Any) -> None:
    folder = env.Dir("$BUILD_DIR").Dir("budget")
    code = env.TflmSources(folder)
    settings = Settings(env)
    # src/ and each library in lib/ are compiled with a copy of the environment.
    for own in (projenv, *(library.env for library in env.GetLibBuilders()), *_component_envs(env)):
        own.AppendUnique(CPPPATH=[folder])
        supply(own, settings)
    # The program's sources are settled by now, but its libraries are read when it is linked.
    env.Prepend(LIBS=[projenv.Object(file)[0] for file in code if file.suffix in SOURCE_SUFFIXES])


def _component_envs(env: Any) -> Iterator[Any]:
    """Yield the environments that compile the project's own sources.

    With ESP-IDF, src/ and each of components/ are compiled by the framework, with copies of its own.
    """
    folders = env.subst("$PROJECT_SRC_DIR"), Path(env.subst("$PROJECT_DIR"), "components")
    own = [Path(folder).resolve() for folder in folders]
    libraries = (item for item in flatten(env.get("LIBS", [])) if isinstance(item, Node))
    objects = *flatten(env.get("PIOBUILDFILES", [])), *(file for item in libraries for file in item.sources)
    for node in (node for node in objects if isinstance(node, Node) and node.has_builder()):
        if any(Path(source.abspath).is_relative_to(folder) for source in node.sources for folder in own):
            yield node.get_env()
