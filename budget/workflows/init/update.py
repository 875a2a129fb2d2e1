"""The `init --update` workflow: re-base the limits of a budget.yaml to today's sizes plus headroom."""

from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.config.rewrite import SettingsFile
from budget.config.settings import ARENA_SRAM, MODEL_FLASH, Limit
from budget.errors import BudgetError
from budget.firmware.load import load_firmware, with_runs_judged
from budget.firmware.state import Firmware
from budget.records.report import FileRow, Report
from budget.workflows.assess import assess, with_baseline
from budget.workflows.init import choice
from budget.workflows.init.draft import renewed
from budget.workflows.init.headroom import DEFAULT_HEADROOM, read_headroom
from budget.workflows.init.proposed_limits import keys_of, needs
from budget.workflows.init.rebase import Rebase
from budget.workflows.init.search import check_folder, search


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
    one, or else in the file's own folder. The notes give each limit before and after.
    """
    if folder is not None:
        check_folder(Path(folder))
    if not config.path:
        raise BudgetError("there is no budget.yaml to update", file=folder, fix="'budget init' writes one.")
    spare, notes, file = read_headroom(headroom), list[str](), SettingsFile(config.path)
    rebase = Rebase(file, config)
    models = choice.read_candidates([model.path for model in config.models], [])
    link = choice.given_link(map_path, elf, models)
    if not link:
        for top in _places(config.path.parent, folder):
            finds = search(top)
            finds.maps = list(choice.maps_of_board(finds.maps, top, config, rebase.has_rivals))
            if config.board and (finds.maps or rebase.has_rivals):
                finds.sample_maps.clear()  # nothing says which board those are for
            if link := choice.best_link(finds, models, notes):
                break
    firmware = _load(config, link)
    needed = dict(needs(firmware, spare))
    notes += [*rebase.limits(needed), *rebase.levels()] or ["The file has no limits to re-base."]

    data = file.rewritten(
        rebase.values, lambda text, line: renewed(text, list(map(rebase.figures.get, line)))
    )
    report = assess(with_baseline(firmware._replace(config=_rebased(firmware.config, rebase))), advise=False)
    row = FileRow(file.path.as_posix(), "written" if file.write(data) else "current")
    return replace(report, files=(row,), notes=(*report.notes, *notes))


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
        return replace(limit, amount=amounts.get(keys_of(limit), limit.amount))

    limits, levels = rebase.amounts("limits"), rebase.amounts("warn")
    return replace(config, limits=tuple(map(changed, config.limits)))
