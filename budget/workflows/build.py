"""The gate inside a build, whose link may lack TFLM or may have failed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.errors import BudgetError, listed
from budget.firmware.load import load_firmware
from budget.firmware.state import Firmware
from budget.footprint.kernels import kernel_library
from budget.records.limits import Failure
from budget.records.link import PARTS
from budget.records.report import Report
from budget.workflows.assess import assess, verdict_on, with_baseline
from budget.workflows.check import check
from budget.workflows.plan import plan
from budget.workflows.sources import Sources


def gate(config: Config, map_path: Path, elf: Path | None, how_to_link: str | None) -> Report:
    """Return the report on a link.

    With `how_to_link`, TFLM is knowingly left out, and is forecast if it can be.
    """
    if how_to_link is not None and config.models:
        return plan(config, map_path, elf, how_to_link=how_to_link, tflm_absent=True)
    return check(config, map_path, elf, tflm_absent=how_to_link is not None, in_build=True)


def why_link_failed(config: Config, map_path: Path, how_to_link: str | None) -> Report | str | None:
    """Return what the map of a failed link adds to the linker's words.

    That is the report if it overflowed, or a hint, or else None.
    """
    try:
        report = gate(replace(config, run=False), map_path, None, how_to_link)
    except BudgetError:
        return None  # the linker failed before it had laid anything out, and has said why
    if any(cause.kind == "region-overflow" for cause in report.causes or ()):
        return report
    parts = {row.name: row.parts for row in report.components or ()}
    symbols = (item.symbol for part in parts.get("kernels", ()) for item in part.contributors)
    kernels = config.target.kernel_set
    if (
        kernels.symbols
        and kernels.is_modelled
        and "interpreter" in parts
        and kernel_library(symbols) != kernels
    ):
        return (
            f"the link holds TFLM without {kernels.title}, but the arena was computed for {kernels.title}. "
            "If tflite::Register_* is undefined, choose reference kernels, or another library."
        )
    return None


def arena_headers(config: Config) -> tuple[dict[str, str], str]:
    """Return the text of each arena's header by its name, and why one will not compile, if one will not."""
    sources = Sources(config)
    own = (output for output in sources.outputs if output.kind == "arena")
    texts = {name: text for output in own for name, text in sources.render(output).items()}
    report = verdict_on(sources.firmware)
    if any(v.ok is False and v.name in ("arena", *PARTS) and not v.growth for v in report.limits or ()):
        return texts, "the arena is over its limit."
    is_small = any(cause.kind == "arena-too-small" for cause in report.causes or ())
    return texts, "the arena is too small for its model." if is_small else ""


def unfinished(config: Config, failed: Sequence[str], last_link: Path | None = None) -> Report:
    """Return the report of a build that stopped at these targets, with what the models alone show.

    `last_link` has the figures of an earlier link. Where there is no baseline, they tell the remedy what
    else the firmware holds, so that it meets the limits on the totals too.
    """
    fault = f"the build stopped{f' at {listed(failed, 3)}' if failed else ''}, so no firmware was checked."
    causes = [Failure("build-failed", fault, "Its log says why.")]
    try:
        firmware = load_firmware(config) if config.models else Firmware(config)
    except BudgetError as error:
        firmware = Firmware(config)
        causes.append(Failure("build-failed", str(error)))
    with suppress(BudgetError):  # the baseline may hold no model, or be what the build lacks
        firmware = with_baseline(firmware) if config.baseline else firmware
    if config.baseline or not (last_link and last_link.exists()):
        return assess(firmware, *causes)
    sizes = tuple(limit for limit in config.limits if limit.kind != "growth")
    ungrown = replace(firmware.config, baseline=last_link, limits=sizes)
    since = firmware
    with suppress(BudgetError):  # it may hold no model
        since = with_baseline(firmware._replace(config=ungrown))
    return replace(assess(firmware, *causes, advise=False), remedy=assess(since).remedy)


def figures_of_link(report: Report) -> Report:
    """Return what `unfinished` needs of the report on a link. It does not read as a pass."""
    keys = ("setup", "models", "total", "needed")
    fault = "these are only the figures of an earlier link."
    return Report(failures=(fault,), **{key: getattr(report, key) for key in keys})
