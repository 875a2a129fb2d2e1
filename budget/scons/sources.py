"""The builders of generated code: TflmSources, TflmResolver, TflmArena, TflmModel and TflmStartup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Node import NodeList
from SCons.Util import flatten

from budget.names import ROUTINES_OPTIONS
from budget.scons.actions import action, work
from budget.scons.failed_build import has_gates
from budget.scons.measurement import measurement_nodes, with_measurement
from budget.scons.needs import generated_in, supply, supply_linker_options
from budget.scons.paths import require_plain
from budget.scons.settings import Settings

HEADER_SUFFIXES = (".h", ".hpp")
SOURCE_SUFFIXES = (".cc", ".cpp")


def _builder(*kinds: str) -> Callable[..., Any]:
    def method(env: Any, target: Any, source: Any = None, **variables: object) -> Any:
        folder = flatten([target])[0]
        if str(folder).endswith((*HEADER_SUFFIXES, *SOURCE_SUFFIXES)):
            raise StopError(
                f"{folder}: generated files are named after their model. Give the folder to put them in."
            )
        folder = env.Dir(folder)
        require_plain(folder)
        if source is not None:
            variables["BUDGET_MODELS"] = env.arg2nodes(source, env.fs.File)
        own = env.Override(variables)
        settings = Settings(own)
        if not settings.facts["outputs"]:
            raise StopError(
                "there is no model to generate code for. List it under 'models' in budget.yaml, "
                "or set BUDGET_MODELS."
            )
        is_sized = "arena" in kinds or "startup" in kinds
        is_measured = any(model["measured"] for model in settings.facts["config"]["models"])
        settings = with_measurement(own, settings, folder, is_wanted=is_measured and is_sized)
        env.AppendUnique(CPPPATH=[folder])
        supply(env, settings)
        outputs = (output for output in settings.facts["outputs"] if output["kind"] in kinds)
        nodes = [node for output in outputs for node in _declare(own, settings, folder, output)]
        if any(node.attributes.budget_options for node in nodes):
            supply_linker_options(env)
        return NodeList([node for node in nodes if node.suffix in (*HEADER_SUFFIXES, *SOURCE_SUFFIXES)])

    return method


tflm_sources = _builder("resolver", "arena", "model", "routines")
tflm_resolver = _builder("resolver", "routines")
tflm_arena = _builder("arena")
tflm_model = _builder("model")
tflm_startup = _builder("startup")


def generated_models(nodes: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Yield the name and file of each model whose generated array goes into `nodes`."""
    return (item for node in generated_in(nodes) for item in node.attributes.budget_models.items())


def _declare(env: Any, settings: Settings, folder: Any, output: dict[str, Any]) -> Any:
    """Declare one kind of file for one model."""
    models = {name: settings.file(path) for name, path in output["models"]}
    for name, path in output["models"]:
        if not models[name].has_builder() and not models[name].rexists():
            raise StopError(f"{path}: cannot find the model. Check the path.")
    step = partial(_write, env, settings, output["name"], output["kind"])
    files = [folder.File(name) for name in output["files"]]
    nodes = env.Command(files, list(models.values()), action(step, "$TFLMSOURCESCOMSTR"))
    env.Depends(
        nodes, [settings.signature(settings.facts["generating"]), *map(settings.file, output["reads"])]
    )
    if output["is_measured"]:
        env.Depends(nodes, measurement_nodes(settings))
    # SCons would delete them first. They are replaced whole instead, and only where they differ.
    env.Precious(nodes)
    for node in nodes:
        node.attributes.budget_models = models
        node.attributes.budget_options = [file for file in files if file.name == ROUTINES_OPTIONS]
    return nodes


def _write(
    env: Any, settings: Settings, name: str, kind: str, files: Sequence[Path], _: Sequence[Path]
) -> None:
    # Only a gate has a report to explain a stop with, and only the compiler knows a size that a macro gives.
    stops = has_gates() and "_ARENA_SIZE" not in env.subst("$CXXFLAGS $CCFLAGS $CPPFLAGS $_CPPDEFFLAGS")
    work().write_sources(settings.config().only_for(kind, name), kind, files, stops=stops)
