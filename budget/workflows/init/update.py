"""The `init --update` workflow: re-base the limits of a budget.yaml to today's sizes plus headroom."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config, Overrides, load_config
from budget.config.rewrite import SettingsFile
from budget.config.settings import ARENA_SRAM, MODEL_FLASH, Limit
from budget.errors import BudgetError, printable
from budget.evidence.zephyr import build_of
from budget.firmware.load import load_firmware, with_runs_judged
from budget.firmware.state import Firmware
from budget.records.report import FileRow, Report
from budget.workflows.assess import assess, with_baseline
from budget.workflows.init import choice
from budget.workflows.init.draft import renewed
from budget.workflows.init.headroom import DEFAULT_HEADROOM, read_headroom
from budget.workflows.init.proposed_limits import needs
from budget.workflows.init.rebase import Rebase
from budget.workflows.init.sdk import zephyr_map
from budget.workflows.init.search import check_folder, search
from budget.workflows.init.which_build import maps_of_build, variants_of


def update_limits(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    headroom: str = DEFAULT_HEADROOM,
    folder: Path | str | None = None,
) -> Report:
    """Re-base the limits in the file that `config` was loaded from, and return the report under the new ones.

    Without `map_path`, the map is chosen as `init` does: in `folder` if that is within the project and has
    one, or else in the file's own folder. If `config` has no variant, the map's is taken. The notes name the
    map, and give each limit before and after.
    """
    if folder is not None:
        check_folder(Path(folder))
    if not config.path:
        raise BudgetError("there is no budget.yaml to update", file=folder, fix="'budget init' writes one.")
    spare, notes, file = read_headroom(headroom), list[str](), SettingsFile(config.path)
    models = choice.read_candidates([model.path for model in config.models], [])
    link = choice.given_link(map_path or zephyr_map(config.build), elf, models)
    if not (link or config.build):
        link = _found_link(file, config, models, folder, notes)
    if link:
        config = _for_link(config, link.map, file.path.parent)
    firmware = _load(config, link)
    if link:
        _refuse_stale(firmware, link.map)
        variant = f", for the variant {config.variant}" if config.variant else ""
        notes.append(f"The sizes are those of {link.map.as_posix()}{variant}.")
    needed, rebase = dict(needs(firmware, spare)), Rebase(file, config)
    rebase.detach(needed)
    notes += [*rebase.limits(needed), *rebase.levels()] or ["The file has no limits to re-base."]

    data = file.rewritten(
        rebase.values, lambda text, line: renewed(text, list(map(rebase.figures.get, line)))
    )
    report = assess(with_baseline(firmware._replace(config=_rebased(firmware.config, rebase))), advise=False)
    row = FileRow(file.path.as_posix(), "written" if file.write(data) else "current")
    return replace(report, files=(row,), notes=(*report.notes, *notes))


def _found_link(
    file: SettingsFile,
    config: Config,
    models: Sequence[choice.Candidate],
    folder: Path | str | None,
    notes: list[str],
) -> choice.Link | None:
    """Search for the link of the board and the variant in use."""
    project, has_rivals = file.path.parent, Rebase(file, config).has_rivals
    for top in _places(project, folder):
        finds = search(top)
        finds.maps = maps_of_build(finds.maps, project, config, has_rivals)
        if config.board and (finds.maps or has_rivals):
            finds.sample_maps.clear()  # nothing says which board those are for
        elif config.variant:
            finds.sample_maps = [] if finds.maps else maps_of_build(finds.sample_maps, project, config, False)
        if link := choice.best_link(finds, models, notes):
            return link
    return None


def _for_link(config: Config, link_map: Path, project: Path) -> Config:
    """Return the settings with the Zephyr build and the variant that the map is of, where none is chosen."""
    build, variant = config.build or build_of(link_map), config.variant
    if not (variant or build):
        found = variants_of(link_map, project, config.variants)
        if len(found) > 1:
            fault = f"this may be of the variant {' or '.join(sorted(found))}"
            raise BudgetError(fault, file=link_map, fix="Choose one with --variant.")
        variant = next(iter(found), None)
    if (build, variant) == (config.build, config.variant):
        return config
    board = config.board.name if config.board and not build else None
    return load_config(config.path, Overrides(board=board, variant=variant, build=build))


def _refuse_stale(firmware: Firmware, link_map: Path) -> None:
    """Raise BudgetError if a model has changed since the link.

    A checkout renews a file's time and leaves the build nothing to do, so the ELF's bytes have the last word.
    """
    assert firmware.link
    for model in (each for each in firmware.models if each.settings.linked):
        path, array = model.settings.path, firmware.link.arrays.get(model.name)
        is_newer = link_map.is_file() and path.stat().st_mtime > link_map.stat().st_mtime
        if is_newer and not (array and model.is_in(array)):
            fault = f"this map is older than the model {printable(path.as_posix())}"
            raise BudgetError(fault, file=link_map, fix="Link the firmware again, and then update.")


def _places(project: Path, folder: Path | str | None) -> list[Path]:
    is_within = folder is not None and project.resolve() in Path(folder).resolve().parents
    return [Path(folder), project] if folder and is_within else [project]


def _load(config: Config, link: choice.Link | None) -> Firmware:
    """Return the firmware as `check` sees it, or as `generate` does if the file is about models alone."""
    if not link:
        # The link's arena may be larger than the models need, so their sizes alone would break its gate.
        if not config.models or any(
            (x.name, x.memory) not in (MODEL_FLASH, ARENA_SRAM) for x in config.limits_of("size", "region")
        ):
            fix = "Link with -Wl,-Map=firmware.map, or name it with --map."
            raise BudgetError("no linker map was found to take the sizes from", file=config.path, fix=fix)
        return load_firmware(config)
    return with_runs_judged(load_firmware(config, link.map, link.elf, runs=config.run, keeps_run=True))


def _rebased(config: Config, rebase: Rebase) -> Config:
    """Return the settings as the new file will give them, so that it is judged before it is written."""

    def changed(limit: Limit) -> Limit:
        if not limit.file or limit.kind == "growth":
            return limit
        amounts = levels if limit.only_warns else limits
        return replace(limit, amount=amounts.get(limit.keys, limit.amount))

    limits, levels = rebase.amounts("limits"), rebase.amounts("warn")
    return replace(config, limits=tuple(map(changed, config.limits)))
