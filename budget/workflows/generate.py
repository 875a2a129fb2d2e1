"""The `generate` workflow: the resolver, the arena header and the model array of each model."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.codegen.arena import Array, arena_header
from budget.codegen.model import empty_source, model_header, model_source, overlap_check
from budget.codegen.resolver import resolver_header
from budget.codegen.routines import routines_options, routines_source
from budget.codegen.startup import startup_header
from budget.codegen.text import MARK
from budget.config import Config
from budget.config.settings import Model, reserved_ops
from budget.errors import BudgetError, printable, suggest
from budget.files import decode_text, is_current, is_same_file, peek, write_files
from budget.firmware.age import arena_concerns, kernel_concerns
from budget.firmware.load import load_firmware
from budget.firmware.models import load_model
from budget.firmware.rows import model_row
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.firmware.to_report import figures
from budget.limits.judge import capacity, ceiling
from budget.model.graph import Graph
from budget.records.limits import Failure
from budget.records.link import PARTS
from budget.records.models import ModelRow
from budget.records.report import FileRow
from budget.report import Report
from budget.shrink.plan_safety import relied_on
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.prepare import prepare
from budget.tflm.resolver import choose_registrations
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from budget.workflows.assess import assess, with_baseline
from budget.workflows.depfile import check_depfile, write_depfile
from budget.workflows.outputs import EVERY_KIND, KINDS, ROUTINES, STARTUP, outputs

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
    sources, firmware, models = _render(config, kinds)
    files = {Path(out) / name: text for name, text in sources.items()}
    if check:
        rows = [_compare(path, text) for path, text in files.items()]
    else:
        for path in files:
            _check_replaceable(path, config)
        if depfile:
            check_depfile(Path(depfile), config, files)
        written = write_files(files)
        rows = [FileRow(path.as_posix(), "written" if path in written else "current") for path in files]
    stale = (
        Failure("stale-file", f"{row.path} is {row.status}.", "Run the same command without --check.")
        for row in rows
        if row.status in ("stale", "missing")
    )
    report = replace(
        assess(with_baseline(firmware) if config.baseline else firmware, *stale),
        models=models,
        files=tuple(rows),
    )
    if depfile:
        write_depfile(Path(depfile), config, report)
    return report


def render_sources(config: Config, kinds: Collection[str] = KINDS) -> dict[str, str]:
    """Return the text of each generated file, by its name."""
    return _render(config, kinds)[0]


def _check_replaceable(path: Path, config: Config) -> None:
    """Refuse to replace a file of the user's. NAME_model.cc is also what people call their own arrays."""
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


def _render(config: Config, kinds: Collection[str]) -> tuple[dict[str, str], Firmware, tuple[ModelRow, ...]]:
    config.require_models()
    for kind in kinds:
        if kind not in EVERY_KIND:
            raise BudgetError(f"unknown kind of file '{printable(kind)}'", fix=suggest(kind, EVERY_KIND))
    kinds = (*kinds, ROUTINES) if "resolver" in kinds else kinds
    tree = TflmTree.open(config.tflm) if config.tflm else None
    # The other files do not need the arena, so they can be had for kernels whose memory is not known.
    is_sized = "arena" in kinds or STARTUP in kinds
    firmware = load_firmware(config) if is_sized else Firmware(config.without_limits())
    loaded = {model.name: model.graph for model in firmware.models}
    graphs = loaded or {model.name: load_model(model, config) for model in config.models}
    arenas = {arena.name: arena for arena in firmware.arenas}
    sources: dict[str, str] = {}
    for output in (output for output in outputs(config, tree) if output.kind in kinds):
        name, own = output.name, [graphs[model.name] for model in output.models]
        if output.kind == "resolver":
            texts = [_resolver(name, own, reserved_ops(output.models), config, tree)]
        elif output.kind == "arena":
            texts = [_arena(arenas[name], config, tree)]
        elif output.kind == STARTUP:
            texts = [_startup(model, tree) for model in firmware.models if model.name == name]
        elif output.kind == ROUTINES:
            runtime = Runtime(config.target, config.ops)
            unreached = shapes.unreached(
                [prepare(graph, runtime) for graph in own], config.tflm, reserved_ops(output.models)
            )
            texts = [routines_source(unreached), routines_options(unreached)]
        else:
            texts = _model(output.models[0], own[0], config)
        sources.update(zip(output.files, texts, strict=True))
    return (
        sources,
        firmware,
        figures(firmware).models or tuple(model_row(m, graphs[m.name]) for m in config.models),
    )


def _resolver(
    name: str, graphs: Sequence[Graph], reserved: Sequence[str], config: Config, tree: TflmTree | None
) -> str:
    runtime = Runtime(config.target, config.ops)
    models = [prepare(graph, runtime) for graph in graphs]
    entries = choose_registrations(models, config.allows_typed_kernels, reserved)
    if tree:
        entries = tree.adapt(entries, static_memory=config.target.static_memory)
    return resolver_header(
        name, entries, include_prefix=_prefix(tree), concerns=kernel_concerns(graphs, config)
    )


def _arena(arena: SizedArena, config: Config, tree: TflmTree | None) -> str:
    def limit(name: str) -> int | None:
        found = config.limit(name, "sram")
        return ceiling(found, capacity("sram", config.board)) if found else None

    members, group = arena.members if arena.group else (), arena.settings.arena_group
    return arena_header(
        arena.name,
        arena.needs,
        config.target,
        size=arena.size,
        limit=limit("arena"),
        section=arena.settings.arena_section,
        include_prefix=_prefix(tree),
        members={member.name: member.arena.resource_variables for member in members},
        concerns=arena_concerns(arena, config),
        parts=[
            Array(part.needs.minimum, part.size, limit(name), part.settings.arena_section, name)
            for name, part in zip(PARTS, arena.parts, strict=False)
        ],
        one_at_a_time=bool(group and group.one_at_a_time),
    )


def _model(model: Model, graph: Graph, config: Config) -> list[str]:
    checks = overlap_check(model.name, relied_on(graph, Runtime(config.target, config.ops)))
    header = model_header(model.name, graph.data, checks=checks, row=model_row(model, graph))
    if not model.linked:
        return [header, empty_source(model.name)]
    return [header, model_source(model.name, graph.data, section=model.model_section)]


def _startup(model: LoadedModel, tree: TflmTree | None) -> str:
    if not model.has_start_up:
        raise BudgetError(
            f"there is no start-up code for {model.name}, which shares an allocator",
            fix="Leave out --startup or TflmStartup, and create its interpreter yourself.",
        )
    resolver, stored = model.settings.resolver_group or model, model.arena if model.has_exact_plan else None
    owner, is_split = (model.settings.arena_group or model).name, bool(model.settings.parts)
    return startup_header(
        model.name, resolver.name, stored, owner=owner, is_split=is_split, include_prefix=_prefix(tree)
    )


def _prefix(tree: TflmTree | None) -> str:
    return tree.include_prefix if tree else ""
