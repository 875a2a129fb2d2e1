"""The `generate` workflow: the resolver, the arena header and the model array of each model."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from budget import codegen
from budget.api.models import SizedModel, load_model, require_models, size_model
from budget.api.setup import describe
from budget.api.sizing import sizing_report
from budget.config import Config, Model
from budget.errors import BudgetError, printable, suggest
from budget.files import is_current, write_files
from budget.footprint.limits import capacity, ceiling
from budget.model.graph import Graph
from budget.names import Names
from budget.report import Report
from budget.report.data import FileRow, ModelRow
from budget.tflm import check_model, registrations
from budget.tflm.tree import TflmTree

KINDS = ("resolver", "arena", "model")


def generate(
    config: Config, out: Path | str, *, kinds: Collection[str] = KINDS, check: bool = False
) -> Report:
    """Write the files whose content has changed. With `check`, write nothing and fail if any has.

    An arena that breaks its limit fails the report, but its header is written, and does not compile.
    """
    sources, report = _render(config, kinds)
    files = {Path(out) / name: text for name, text in sources.items()}
    if not check:
        written = write_files(files)
        rows = [FileRow(path.as_posix(), "written" if path in written else "current") for path in files]
        return replace(report, files=tuple(rows))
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
    sources: dict[str, str] = {}
    sized: list[SizedModel] = []
    rows: list[ModelRow] = []
    for model in config.models:
        graph = load_model(model, config)
        rows.append(ModelRow(model.name, len(graph.data), graph.ops))
        if "resolver" in kinds:
            sources |= _resolver(model, graph, config, tree)
        # The other files do not need the arena, so they can be had for kernels whose memory is not known.
        if "arena" in kinds:
            sized.append(size_model(model, config, graph))
            sources |= _arena(sized[-1], config, tree)
        if "model" in kinds:
            names = Names(model.name)
            sources[names.model_header] = codegen.model_header(model.name, graph.data)
            sources[names.model_source] = codegen.model_source(
                model.name, graph.data, section=model.model_section
            )
    return sources, sizing_report(sized, config) if sized else Report(describe(config), tuple(rows))


def _resolver(model: Model, graph: Graph, config: Config, tree: TflmTree | None) -> dict[str, str]:
    check_model(graph, config.target, config.ops)
    entries = registrations([graph], config.target, config.ops, config.specialise)
    text = codegen.resolver_header(
        model.name, tree.adapt(entries) if tree else entries, include_prefix=_prefix(tree)
    )
    return {Names(model.name).resolver_header: text}


def _arena(model: SizedModel, config: Config, tree: TflmTree | None) -> dict[str, str]:
    limit = config.limit("arena", "sram")
    text = codegen.arena_header(
        model.name,
        model.arena,
        config.target,
        size=model.size,
        limit=ceiling(limit, capacity("sram", config.board)) if limit else None,
        section=model.settings.arena_section,
        include_prefix=_prefix(tree),
    )
    return {Names(model.name).arena_header: text}


def _prefix(tree: TflmTree | None) -> str:
    return tree.include_prefix if tree else ""
