"""The `generate` workflow: the resolver, the arena header and the model array of each model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from budget import codegen
from budget.api.depfile import write_depfile
from budget.api.models import SizedModel, load_model, require_models, size_models
from budget.api.setup import describe
from budget.api.sizing import sizing_report
from budget.codegen.text import MARK
from budget.config import Config, Model
from budget.errors import BudgetError, printable, suggest
from budget.files import decode_text, is_current, is_same_file, peek, write_files
from budget.footprint.limits import capacity, ceiling
from budget.model.graph import Graph
from budget.names import Names
from budget.report import Report
from budget.report.data import FileRow, ModelRow
from budget.tflm import registrations
from budget.tflm.tree import TflmTree

KINDS = ("resolver", "arena", "model")

_BANNER_WITHIN = 16_384  # bytes; a project may put its licence above it


def generate(
    config: Config,
    out: Path | str,
    *,
    kinds: Collection[str] = KINDS,
    check: bool = False,
    depfile: Path | str | None = None,
) -> Report:
    """Write the files whose content has changed. With `check`, write nothing and fail if any has.

    An arena that breaks its limit fails the report, but its header is written, and does not compile.
    `depfile` gets a rule that tells Make when to do this again.
    """
    if check and depfile:
        raise BudgetError("--check writes nothing, not even a depfile", fix="Give only one of the two.")
    sources, report = _render(config, kinds)
    files = {Path(out) / name: text for name, text in sources.items()}
    if not check:
        for path in files:
            _check_replaceable(path, config)
        written = write_files(files)
        rows = [FileRow(path.as_posix(), "written" if path in written else "current") for path in files]
        report = replace(report, files=tuple(rows))
        if depfile:
            write_depfile(Path(depfile), config, report)
        return report
    rows = [_compare(path, text) for path, text in files.items()]
    stale = [
        f"{row.path} is {row.status}. Run the same command without --check."
        for row in rows
        if row.status != "current"
    ]
    return replace(report, files=tuple(rows), failures=(*report.failures, *stale))


def render_sources(config: Config, kinds: Collection[str] = KINDS) -> dict[str, str]:
    """The text of each generated file, by its name."""
    return _render(config, kinds)[0]


def _check_replaceable(path: Path, config: Config) -> None:
    """NAME_model.cc and NAME_model.h are also what people call the arrays that they made themselves."""
    if any(is_same_file(path, model.path) for model in config.models):
        fault = "this is the model itself"
    elif (start := peek(path, _BANNER_WITHIN)) and MARK not in decode_text(start):
        fault = "this file exists, and budget did not generate it"
    else:
        return
    raise BudgetError(fault, file=path, fix="Choose another --out or --name, or move the file away.")


def _compare(path: Path, text: str) -> FileRow:
    # Git on Windows checks committed files out with CRLF.
    if is_current(path, text) or is_current(path, text.replace("\n", "\r\n")):
        return FileRow(path.as_posix(), "current")
    return FileRow(path.as_posix(), "stale" if path.exists() else "missing")


def _render(config: Config, kinds: Collection[str]) -> tuple[dict[str, str], Report]:
    require_models(config)
    for kind in kinds:
        if kind not in KINDS:
            raise BudgetError(f"unknown kind of file '{printable(kind)}'", fix=suggest(kind, KINDS))
    tree = TflmTree.open(config.tflm) if config.tflm else None
    graphs = {model.name: load_model(model, config) for model in config.models}
    # The other files do not need the arena, so they can be had for kernels whose memory is not known.
    sized = {model.name: model for model in size_models(config, graphs)} if "arena" in kinds else {}
    sources: dict[str, str] = {}
    for kind in (kind for kind in KINDS if kind in kinds):
        for name, members in config.owners(kind).items():
            if kind == "resolver":
                sources |= _resolver(name, [graphs[model.name] for model in members], config, tree)
            elif kind == "arena":
                sources |= _arena(name, [sized[model.name] for model in members], config, tree)
            else:
                sources |= _array(members[0], graphs[name])
    if sized:
        return sources, sizing_report(list(sized.values()), config)
    rows = (ModelRow(name, len(graph.data), graph.ops) for name, graph in graphs.items())
    return sources, Report(describe(config), tuple(rows))


def _resolver(name: str, graphs: Sequence[Graph], config: Config, tree: TflmTree | None) -> dict[str, str]:
    entries = registrations(graphs, config.target, config.ops, config.specialise)
    if tree:
        entries = tree.adapt(entries, static_memory=config.target.static_memory)
    text = codegen.resolver_header(name, entries, include_prefix=_prefix(tree))
    return {Names(name).resolver_header: text}


def _arena(name: str, members: Sequence[SizedModel], config: Config, tree: TflmTree | None) -> dict[str, str]:
    limit, model = config.limit("arena", "sram"), members[0]
    text = codegen.arena_header(
        name,
        model.arena,
        config.target,
        size=model.size,
        limit=ceiling(limit, capacity("sram", config.board)) if limit else None,
        section=model.settings.arena_section,
        include_prefix=_prefix(tree),
        members={member.name: member.arena.resource_variables for member in members if member.group},
    )
    return {Names(name).arena_header: text}


def _array(model: Model, graph: Graph) -> dict[str, str]:
    names = Names(model.name)
    return {
        names.model_header: codegen.model_header(model.name, graph.data),
        names.model_source: codegen.model_source(model.name, graph.data, section=model.model_section),
    }


def _prefix(tree: TflmTree | None) -> str:
    return tree.include_prefix if tree else ""
