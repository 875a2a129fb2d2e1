"""The `generate` workflow: write the files that are asked for, and renew those that the folder holds."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.codegen.retired import retired_text
from budget.codegen.text import MARK
from budget.config import Config
from budget.errors import BudgetError, printable, suggest
from budget.files import is_current, is_same_file, write_files
from budget.records.limits import Failure
from budget.records.report import FileRow
from budget.report import Report
from budget.workflows.assess import assess, with_baseline
from budget.workflows.depfile import asked_outputs, check_depfile, write_depfile
from budget.workflows.generated_folder import earlier_files, sketch_notes, spelt_for, start_of
from budget.workflows.outputs import EVERY_KIND, KINDS
from budget.workflows.sources import SIZED_KINDS, Sources


def generate(
    config: Config,
    out: Path | str,
    *,
    kinds: Collection[str] = KINDS,
    check: bool = False,
    depfile: Path | str | None = None,
    owns_folder: bool = False,
) -> Report:
    """Write the files whose content has changed. With `check`, write nothing and fail if any has.

    The models' generated files in `out` are renewed too, whatever their kind, or retired if they can no
    longer be made. With `owns_folder`, so are those of models that the settings do not list.
    An arena that breaks its limit fails the report, but its header is written, and does not compile.
    `depfile` gets a rule that tells Make when to do this again.
    """
    if check and depfile:
        raise BudgetError("--check writes nothing, not even a depfile", fix="Give only one of the two.")
    out = Path(out)
    sources, found = _sources(config, kinds), earlier_files(out, config, of_any_model=owns_folder)
    asked = {spelt_for(out, name): text for name, text in _asked(sources, kinds).items()}
    renewed, notes = _renewed(sources, out, [name for name in found if name not in asked])
    notes += sketch_notes(out)
    files = {out / name: text for name, text in (asked | renewed).items()}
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
    firmware = sources.firmware.noting((*sources.notes, *notes))
    report = replace(
        assess(with_baseline(firmware) if config.baseline else firmware, *stale),
        models=sources.rows(),
        files=tuple(rows),
    )
    if depfile:
        # A build expects each file of the rule to come back once it is deleted. The others would not.
        write_depfile(Path(depfile), config, replace(report, files=tuple(rows[: len(asked)])))
    return report


def render_sources(config: Config, kinds: Collection[str] = KINDS) -> dict[str, str]:
    """Return the text of each generated file, by its name."""
    return _asked(_sources(config, kinds), kinds)


def _sources(config: Config, kinds: Collection[str]) -> Sources:
    config.require_models()
    for kind in kinds:
        if kind not in EVERY_KIND:
            raise BudgetError(f"unknown kind of file '{printable(kind)}'", fix=suggest(kind, EVERY_KIND))
    sources = Sources(config)
    if any(o.kind in kinds and (o.kind in SIZED_KINDS or o.is_baked) for o in sources.outputs):
        sources.size()
    return sources


def _asked(sources: Sources, kinds: Collection[str]) -> dict[str, str]:
    """Return the text of each file of these kinds, by its name."""
    wanted = asked_outputs(sources.outputs, kinds)
    return {name: text for output in wanted for name, text in sources.render(output).items()}


def _renewed(sources: Sources, out: Path, names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return today's text of files that were found in the folder, and a note on each that is retired now."""
    texts, notes = {}, []
    for name in names:
        why = "the settings have no such file"
        try:
            usual = name.replace(".cpp", ".cc")
            if output := next((each for each in sources.outputs if usual in each.files), None):
                texts[name] = sources.render(output)[usual]
                continue
        except BudgetError as error:
            why = error.fault
        if _compare(out / name, retired_text(name)).status != "current":
            texts[name] = retired_text(name)
            notes.append(
                f"{name} can no longer be made: {why}. Its content is retired, and you may delete it."
            )
    return texts, notes


def _check_replaceable(path: Path, config: Config) -> None:
    """Refuse to replace a file of the user's. NAME_model.cc is also what people call their own arrays."""
    if any(is_same_file(path, model.path) for model in config.models):
        fault = "this is the model itself"
    elif (start := start_of(path)) and MARK not in start:
        fault = "this file exists, and budget did not generate it"
    else:
        return
    raise BudgetError(fault, file=path, fix="Choose another --out or --name, or move the file away.")


def _compare(path: Path, text: str) -> FileRow:
    # Git on Windows checks committed files out with CRLF.
    if is_current(path, text) or is_current(path, text.replace("\n", "\r\n")):
        return FileRow(path.as_posix(), "current")
    return FileRow(path.as_posix(), "stale" if path.exists() else "missing")
