"""The `init` workflow: a first budget.yaml, whose limits are today's sizes plus headroom."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config, Overrides, load_config
from budget.config.known_kernels import are_kernels_shown
from budget.config.load import DEFAULT_FILE
from budget.errors import BudgetError
from budget.evidence import arduino
from budget.files import MIB, SETTINGS_FILES, create_file, read_bytes, write_files
from budget.forecast.linked import logs
from budget.installed import FILES
from budget.records.link import MEMORIES
from budget.records.report import FileRow
from budget.report import Report
from budget.shell import quote
from budget.units import Amount
from budget.workflows.init import choice, first_check, hardware, sdk
from budget.workflows.init.draft import SCHEMA_FILE, Allowance, Draft, draft_text
from budget.workflows.init.headroom import DEFAULT_HEADROOM, read_headroom, with_headroom
from budget.workflows.init.search import Finds, check_folder, search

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

    Of `overrides`, the board, core, kernels, tree, build, models and names count. What is not given is
    searched for. The file is written even if today's firmware fails, and the report then says why.
    """
    folder, given = Path(folder), overrides or Overrides()
    path = folder / DEFAULT_FILE
    _check_place(folder)
    spare = read_headroom(headroom)
    notes: list[str] = []
    map_path = map_path or sdk.zephyr_map(given.build)
    finds = _finds(folder, given, has_map=bool(map_path), has_elf=bool(elf))
    candidates = choice.read_candidates(given.models or finds.models(), [] if given.models else notes)
    link = choice.given_link(map_path, elf, candidates, finds.programs)
    if not (link or given.build):
        link = choice.best_link(finds, candidates, notes)
    chosen = candidates if given.models else choice.linked_models(candidates, link, finds, notes)
    are_others = not given.models and choice.shows_other_models(link, chosen)
    given = _with_models(given, chosen, link)
    build = given.build or sdk.zephyr_build(folder, link)
    is_zephyr = bool(build) or (not link and sdk.is_zephyr_application(folder))
    if is_zephyr:
        config = _zephyr_settings(folder, given, build)
    else:
        config = _settings(folder, given, finds, link, notes)
    if are_others:
        config = first_check.without_other_models(config, notes)
    config = first_check.with_sized_models(config, link, notes)
    # A map has the memory as it was linked, and a board that the user names is taken at its word.
    banks = () if link or given.board or is_zephyr else hardware.script_banks(finds.scripts, notes)
    today = _figures(config, link)
    config = first_check.with_named_arenas(config, link, today)
    unrecognised = link.footprint.unrecognised if link else ()
    allowances = [each for each in _allowances(today, spare) if each.name not in unrecognised]
    notes += _next_steps(folder, config, link, is_zephyr=is_zephyr)

    draft = Draft(
        folder=folder,
        config=config,
        banks=banks,
        allowances=allowances,
        headroom=spare,
        map=link.map if link else None,
        is_eon=bool(link and link.footprint.is_eon and not config.models),
        is_zephyr=is_zephyr,
    )
    as_built = Overrides(build=build)
    create_file(path, draft_text(draft))
    write_schema(folder)
    try:
        write_files({path: draft_text(_with_doubts(draft, load_config(path, as_built), link, notes))})
        report = first_check.today(load_config(path, as_built), link)
    except BudgetError as error:
        fix = f"{error.fix} {path.as_posix()} has been written, and the gate stops in the same way.".strip()
        raise BudgetError(error.fault, file=error.file or None, place=error.place, fix=fix) from None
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


def _finds(folder: Path, given: Overrides, *, has_map: bool, has_elf: bool) -> Finds:
    """Return the project's files. Once the models and the map are named, the rest is not worth a search."""
    is_named = bool(given.models) and has_map
    if is_named and has_elf and given.board and given.tflm:
        return Finds()
    return search(folder, only_near=is_named)


def _with_models(given: Overrides, chosen: Sequence[choice.Candidate], link: choice.Link | None) -> Overrides:
    """Return the flags with the chosen models and a name for each, where the user has given none."""
    paths = given.models or tuple(each.path for each in chosen)
    names = given.names
    if not names and {each.path for each in chosen} == set(paths):
        names = choice.namespaces(sorted(chosen, key=lambda each: paths.index(each.path)), link)
    return dataclasses.replace(given, models=paths, names=names)


def _zephyr_settings(folder: Path, given: Overrides, build: Path | None) -> Config:
    for name in (name for name in ("board", "core", "kernels", "tflm") if getattr(given, name)):
        fix = "Leave it out: each build shows that. --build names another build."
        raise BudgetError(f"--{name} does not go with a Zephyr application", fix=fix)
    return load_config(None, Overrides(models=given.models, names=given.names, build=build), project=folder)


def _settings(
    folder: Path, given: Overrides, finds: Finds, link: choice.Link | None, notes: list[str]
) -> Config:
    footprint, is_sketch = link.footprint if link else None, arduino.is_sketch(folder)
    tree = given.tflm or choice.linked_tree(finds.trees, link, folder)
    if is_sketch:
        tree = tree or sdk.sketch_library(folder, link, notes)
        board, sign = arduino.board_of(folder, link and link.map), "its name in Arduino"
    else:
        board, sign = (
            hardware.named_board(folder, finds.scripts),
            "the name of a linker script or by sdkconfig",
        )
    if board and not given.board:
        notes.append(f"The board is taken to be {board}, by {sign}.")
    found = Overrides(
        board=given.board or board,
        core=given.core,
        kernels=given.kernels or (footprint.kernels if footprint else None),
        simd=footprint.simd if footprint else None,
        static_memory=footprint.static_memory if footprint else None,
        logging=logs(footprint) if footprint and footprint.has_interpreter else None,
        tflm=tree,
        models=given.models,
        names=given.names,
    )
    config = load_config(None, found, project=folder)
    if is_sketch and not (tree or config.target.chip) and found.static_memory is None:
        # An Arduino library has no way to define a macro for the sketch.
        config = load_config(None, dataclasses.replace(found, static_memory=False), project=folder)
    if not (found.kernels or are_kernels_shown(config)):
        notes.append(
            "Nothing shows which kernels your TFLM has. Check 'kernels:', which the arena depends on."
        )
    return config


def _figures(config: Config, link: choice.Link | None) -> Report:
    """Return today's report. If the gate cannot judge the firmware, the link alone still gives the limits."""
    try:
        return first_check.today(config, link)
    except BudgetError:
        return first_check.today(replace(config, models=(), run=False), link)


def _with_doubts(draft: Draft, config: Config, link: choice.Link | None, notes: list[str]) -> Draft:
    """Return the draft with what has to be accepted, and with no component's limit that cannot be checked."""
    doubts = first_check.to_accept(config, link)
    parts = {f"{each.name}.{each.memory}": each for each in draft.allowances if each.name != "total"}
    idle = [doubt for doubt in doubts if doubt.kind == "limit-not-checked" and doubt.subject in parts]
    dropped = {doubt.subject: parts[doubt.subject] for doubt in idle}
    if dropped:
        notes.append(
            f"No limit is set on {', '.join(dropped)}, which this link does not show exactly enough."
        )
    return draft._replace(
        allowances=[each for each in draft.allowances if each not in dropped.values()],
        unverified=[doubt for doubt in doubts if doubt not in idle],
    )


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


def _next_steps(folder: Path, config: Config, link: choice.Link | None, *, is_zephyr: bool) -> Iterator[str]:
    if link and link.footprint.is_eon:
        return
    if not config.models:
        yield "No model is listed. Add its .tflite file or C array under 'models:'."
    elif not (config.core or is_zephyr):
        yield "No core is known, so the arena is for a Cortex-M. For any other, set the board or its core."
    if link and link.elf and link.elf.parent != link.map.parent:
        yield f"The ELF is not beside the map, so give the gate --elf {quote(link.elf)}."
    if is_zephyr:
        yield from sdk.zephyr_steps(config, link)
    elif arduino.is_sketch(folder):
        yield from sdk.sketch_steps(folder, config, link)
    elif not link:
        yield "No linker map was found, so the firmware has no limits yet. Link with -Wl,-Map=firmware.map."
    if link and not link.footprint.has_tflm:
        yield "The link holds no TFLM, and the limits leave no room for it. 'budget plan' forecasts its size."
