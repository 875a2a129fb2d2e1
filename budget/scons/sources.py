"""The builders of generated code: TflmSources, TflmResolver, TflmArena and TflmModel."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from SCons.Action import Action
from SCons.Errors import UserError
from SCons.Node import NodeList
from SCons.Util import flatten

from budget.files import write_files
from budget.scons.settings import Settings, one_line_errors

HEADER_SUFFIXES = (".h", ".hpp")


def _builder(*kinds: str) -> Callable[..., Any]:
    def method(env: Any, target: Any, source: Any = None, **variables: object) -> Any:
        folder = flatten([target])[0]
        if str(folder).endswith((*HEADER_SUFFIXES, ".cc", ".cpp")):
            raise UserError(
                f"{folder}: generated files are named after their model. Give the folder to put them in."
            )
        folder = env.Dir(folder)
        if source is not None:
            variables["BUDGET_MODELS"] = env.arg2nodes(source, env.fs.File)
        own = env.Override(variables)
        settings = Settings(own)
        if not settings.facts["outputs"]:
            raise UserError(
                "there is no model to generate code for. List it under 'models' in budget.yaml, "
                "or set BUDGET_MODELS."
            )
        env.AppendUnique(CPPPATH=[folder])
        outputs = (output for output in settings.facts["outputs"] if output["kind"] in kinds)
        return NodeList([node for output in outputs for node in _declare(own, settings, folder, output)])

    return method


tflm_sources = _builder("resolver", "arena", "model")
tflm_resolver = _builder("resolver")
tflm_arena = _builder("arena")
tflm_model = _builder("model")


def generated_models(nodes: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """The name and file of each model whose generated array goes into `nodes`."""
    for node in nodes:
        model = getattr(node.attributes, "budget_model", None)
        if model:
            yield model
        elif node.has_builder():
            yield from generated_models(node.sources)


def _declare(env: Any, settings: Settings, folder: Any, output: dict[str, Any]) -> Any:
    """Declare one kind of file for one model."""
    model = settings.file(output["path"])
    if not model.has_builder() and not model.rexists():
        raise UserError(f"{output['path']}: cannot find the model. Check the path.")
    job = _Generation(settings, output["name"], output["kind"])
    files = [folder.File(name) for name in output["files"]]
    nodes = env.Command(files, model, Action(job, "$TFLMSOURCESCOMSTR"))
    env.Depends(nodes, [settings.signature(output["depends"]), *map(settings.file, output["reads"])])
    # SCons would delete them first. They are replaced whole instead, and only where they differ.
    env.Precious(nodes)
    for node in nodes:
        node.attributes.budget_model = (output["name"], model)
    return nodes


class _Generation:
    """An action. Its signature is its code alone, so what it reads is declared with Depends."""

    def __init__(self, settings: Settings, name: str, kind: str) -> None:
        self._settings, self._name, self._kind = settings, name, kind

    def __call__(self, target: Any, source: Any, env: Any) -> None:
        from budget import api

        with one_line_errors():
            config = self._settings.config()
            models = tuple(model for model in config.models if model.name == self._name)
            texts = api.render_sources(replace(config, models=models), kinds=(self._kind,))
            write_files({Path(node.path): texts[node.name] for node in target})
