"""The `init` workflow: a first budget.yaml, whose limits are today's sizes plus headroom."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config, Overrides, load_config
from budget.config.load import DEFAULT_FILE
from budget.config.settings import Model
from budget.errors import BudgetError, ModelRefused
from budget.files import MIB, SETTINGS_FILES, create_file, read_bytes, write_files
from budget.forecast.linked import logs
from budget.installed import FILES
from budget.model.reader import read_model
from budget.records.kinds import GAPS
from budget.records.limits import Unverified
from budget.records.link import MEMORIES
from budget.records.report import FileRow
from budget.report import Report
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare
from budget.tflm.releases import own_ops
from budget.tflm.runtime import Runtime
from budget.units import Amount
from budget.workflows.arena import arena
from budget.workflows.check import check
from budget.workflows.init import choice, hardware
from budget.workflows.init.draft import SCHEMA_FILE, Allowance, Draft, draft_text
from budget.workflows.init.headroom import DEFAULT_HEADROOM, read_headroom, with_headroom
from budget.workflows.init.search import check_folder, search

_WATCHED = dict.fromkeys(("interpreter", "allocator", "kernels", "model"), "flash") | {"arena": "sram"}


def init(
    folder: Path | str = ".",
    overrides: Overrides | None = None,
    *,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    headroom: str = DEFAULT_HEADROOM,
) -> Report:
    """Write budget.yaml and its schema into `folder`, and return the first report under that file.

    Of `overrides`, the board, core, kernels, models and names count. What is not given is searched for.
    """
    folder, given = Path(folder), overrides or Overrides()
    path = folder / DEFAULT_FILE
    _check_place(folder)
    spare = read_headroom(headroom)
    notes: list[str] = []
    finds = search(folder)
    candidates = choice.read_candidates(given.models or finds.models, [] if given.models else notes)
    link = choice.given_link(map_path, elf, candidates) or choice.newest_link(finds.maps, candidates, notes)
    if not given.models:
        chosen = choice.linked_models(candidates, link, notes)
        names = given.names or choice.namespaces(chosen, link)
        given = dataclasses.replace(given, models=tuple(each.path for each in chosen), names=names)
    elif not given.names and {each.path for each in candidates} == set(given.models):
        ordered = sorted(candidates, key=lambda each: given.models.index(each.path))
        given = dataclasses.replace(given, names=choice.namespaces(ordered, link))
    config = _settings(folder, given, hardware.named_board(folder, finds.scripts), link, finds.trees, notes)
    config = _with_usable_models(config, link, notes)
    config = _with_run_if_possible(config, link, notes)
    # A map has the memory as it was linked, and a board that the user names is taken at its word.
    banks = () if link or given.board else hardware.script_banks(finds.scripts, notes)
    today = _today(config, link)
    unrecognised = link.footprint.unrecognised if link else ()
    allowances = [each for each in _allowances(today, spare) if each.name not in unrecognised]
    notes += _next_steps(config, link)

    draft = Draft(
        folder=folder,
        config=config,
        banks=banks,
        allowances=allowances,
        headroom=spare,
        map=link.map if link else None,
        is_eon=bool(link and link.footprint.is_eon and not config.models),
    )
    create_file(path, draft_text(draft))
    try:
        write_files({path: draft_text(draft._replace(unverified=_to_accept(load_config(path), link)))})
        report = _today(load_config(path), link)
        write_schema(folder)
    except BaseException:
        path.unlink()
        raise
    files = tuple(FileRow(file.as_posix(), "written") for file in (path, folder / SCHEMA_FILE))
    return replace(report, files=files, advice=None, notes=(*report.notes, *notes))


def write_schema(folder: Path | str = ".") -> Report:
    """Copy the JSON Schema to where the first line of a budget.yaml from `init` looks for it."""
    path = Path(folder) / SCHEMA_FILE
    written = write_files({path: read_bytes(FILES["schema"], "schema", MIB)})
    return Report(files=(FileRow(path.as_posix(), "written" if written else "current"),))


def _check_place(folder: Path) -> None:
    check_folder(folder)
    for path in filter(os.path.lexists, (folder / name for name in SETTINGS_FILES)):
        fix = "'budget init --update' re-bases its limits. To start again, move it away."
        raise BudgetError("it is already there", file=path, fix=fix)


def _settings(
    folder: Path,
    given: Overrides,
    board: str | None,
    link: choice.Link | None,
    trees: Sequence[Path],
    notes: list[str],
) -> Config:
    footprint = link.footprint if link else None
    if board and not given.board:
        notes.append(f"The board is taken to be {board}, by the name of a linker script or by sdkconfig.")
    found = Overrides(
        board=given.board or board,
        core=given.core,
        kernels=given.kernels or (footprint.kernels if footprint else None),
        simd=footprint.simd if footprint else None,
        static_memory=footprint.static_memory if footprint else None,
        logging=logs(footprint) if footprint and footprint.has_tflm else None,
        # A managed component is found each time, and is not there in a fresh checkout.
        tflm=trees[0] if len(trees) == 1 and "managed_components" not in trees[0].parts else None,
        models=given.models,
        names=given.names,
    )
    config = load_config(None, found, project=folder)
    if not (found.kernels or any(fact.name == "kernels" for fact in config.read)):
        notes.append(
            "Nothing shows which kernels your TFLM has. Check 'kernels:', which the arena depends on."
        )
    return config


def _with_usable_models(config: Config, link: choice.Link | None, notes: list[str]) -> Config:
    """Leave out the models that only the firmware's own kernels can size. Any other refusal is raised.

    A file without a refused model would pass the very firmware that holds it.
    """
    usable: list[Model] = []
    arrays = [array.size for array in (link.footprint.arenas if link else ()) if not array.pointer_only]
    for model in config.models:
        try:
            usable.append(_sized(model, config, max(arrays) if arrays and len(config.models) == 1 else None))
        except UnknownNeeds as error:
            notes.append(f"Left out: {error}")
        except ModelRefused as error:
            if not (link and link.footprint.has_tflm and _lacks_only_own_ops(model, config)):
                fix = f"{error.fix} If the firmware does not run it, name its models with --model."
                raise BudgetError(error.fault, file=error.file, place=error.place, fix=fix) from None
            notes.append(f"Left out: {error}")
    return replace(config, models=tuple(usable))


def _lacks_only_own_ops(model: Model, config: Config) -> bool:
    """Whether the model is sound, if the firmware has kernels for its custom ops."""
    graph = read_model(model.path)
    own = own_ops(graph)
    try:
        prepare(graph, Runtime(config.target, own))
    except ModelRefused:
        return False
    return not any(op.startswith("Flex") for op in own)


def _sized(model: Model, config: Config, linked: int | None) -> Model:
    """Return the model as it is, or with the size of the linked arena where none can be computed."""
    try:
        arena(replace(config, models=(model,)))
    except UnknownNeeds:
        if linked is None:
            raise
        return replace(model, size=linked)
    return model


def _with_run_if_possible(config: Config, link: choice.Link | None, notes: list[str]) -> Config:
    """Return the settings with `run` on, if a run sees every interpreter of this firmware."""
    if not (link and link.elf and link.footprint.has_tflm):
        return config
    try:
        report = _today(replace(config, run=True), link)
        gaps = [item.fault for item in report.unverified or () if item.kind in GAPS]
    except BudgetError as error:
        gaps = [str(error)]
    notes += (f"'run' is left off: {gap}" for gap in gaps[:1])
    return replace(config, run=not gaps)


def _today(config: Config, link: choice.Link | None) -> Report:
    if link:
        return check(config, link.map, link.elf)
    return arena(config) if config.models else Report()


def _to_accept(config: Config, link: choice.Link | None) -> dict[str, Unverified]:
    """Return what is unverified today, by kind. A check may lack the ELF, and `generate` has no map."""
    reports = [_today(config, link), _today(config, None)]
    if link and link.elf and not config.run:
        reports.append(check(config, link.map))
    return {item.kind: item for report in reversed(reports) for item in reversed(report.unverified or ())}


def _allowances(today: Report, headroom: Amount) -> Iterator[Allowance]:
    models = today.models or ()
    # The generated code has to fit as well as what is linked now.
    sizes = {"model": sum(model.bytes for model in models), "arena": today.arena_size or 0}
    if today.total:
        for memory in MEMORIES:
            used = getattr(today.needed, memory)
            used += sum(
                row.arena_share or 0
                for row in today.components or ()
                if (row.name, memory) == ("arena", "sram")
            )
            lengths = [r.length for r in today.regions or () if r.memory == memory and not r.external]
            room = math.inf if None in lengths else sum(filter(None, lengths))
            yield Allowance(
                "total", memory, used, int(max(used, min(with_headroom(used, headroom), room or math.inf)))
            )
        # A limit on what the map lacks is an error.
        linked = {
            row.name: getattr(row, _WATCHED[row.name])
            for row in today.components or ()
            if row.name in _WATCHED
        }
        sizes = {name: max(size, sizes.get(name, 0)) for name, size in linked.items()}
    for name, size in sizes.items():
        if size:
            yield Allowance(name, _WATCHED[name], size, with_headroom(size, headroom))


def _next_steps(config: Config, link: choice.Link | None) -> Iterator[str]:
    if link and link.footprint.is_eon:
        return
    if not config.models:
        yield "No model is listed. Add its .tflite file or C array under 'models:'."
    elif not config.core:
        yield "No core is known, so the arena is for a Cortex-M. For any other, set the board or its core."
    if not link:
        yield "No linker map was found, so the firmware has no limits yet. Link with -Wl,-Map=firmware.map."
    elif not link.footprint.has_tflm:
        yield "The link holds no TFLM, and the limits leave no room for it. 'budget plan' forecasts its size."
