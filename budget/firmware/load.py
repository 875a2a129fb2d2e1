"""Read a firmware, step by step.

A firmware may have no link or no model, so the readers of each are imported only where they are needed.
"""

from importlib.util import find_spec
from pathlib import Path

from budget.config import Config
from budget.errors import printable
from budget.firmware.state import Firmware
from budget.records.limits import Unverified
from budget.runs.record import Run, in_firmware
from budget.shell import install_unicorn


def load_firmware(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    image: Path | str | None = None,
    tflm_absent: bool = False,
    runs: bool = False,
    keeps_run: bool = False,
) -> Firmware:
    """Return the firmware of these settings and this link. With no map and no ELF, there has to be a model.

    The link says which TFLM the models are to be sized for, and they say which of its arrays are theirs.
    With `runs`, it is run if it can be. `image` is a flash image, in place of the map's ELF.
    """
    firmware = Firmware(config, tflm_absent=tflm_absent)
    if map_path is None and not elf:
        config.require_models()
        return _with_models(firmware)
    from budget.firmware.build import with_build
    from budget.firmware.link import with_link, with_matched_arrays
    from budget.firmware.link_files import read_link_files

    files = read_link_files(*(Path(path) if path else None for path in (map_path, elf, image)))
    firmware = with_build(with_link(firmware, files))
    if runs:
        firmware, runs = _ready_to_run(firmware)
    if config.models or runs:
        firmware = _with_models(firmware, runs=runs, keeps_run=keeps_run)
    return with_matched_arrays(firmware)


def _ready_to_run(firmware: Firmware) -> tuple[Firmware, bool]:
    """Return the firmware, with a doubt if it holds TFLM and cannot be run, and whether to run it."""
    link = firmware.link
    assert link
    # A TFLM that attribution does not recognise may still run the listed models.
    names = link.image.symbols() if firmware.config.models and not link.footprint.has_tflm else ()
    if not (link.footprint.has_tflm or any("AllocateTensors" in name for name in names)):
        return firmware, False
    if link.layout.overflows or not link.program:
        name = printable(link.image.path.name)
        fault = f"The firmware was not run, because no ELF of the same link is beside {name}."
        doubt = Unverified("not-run", fault, "Give the ELF with --elf, or set 'run: false'.", subject=name)
    elif find_spec("unicorn") is None:
        fault = "The firmware was not run, because the Unicorn emulator is not installed."
        fix = f"Set 'run: false', or run: {install_unicorn()}"
        doubt = Unverified("not-run", fault, fix, subject="unicorn")
    else:
        return firmware, True
    return firmware._replace(not_run=doubt), False


def _with_models(firmware: Firmware, *, runs: bool = False, keeps_run: bool = False) -> Firmware:
    """Load the models, run them, and size their arenas."""
    from budget.firmware.models import load_model, with_arenas, with_baked_arenas
    from budget.firmware.notes import with_notes
    from budget.firmware.running import with_firmware_run, with_measured_arenas
    from budget.tflm.needs import UnknownNeeds

    graphs = {model.name: load_model(model, firmware.config) for model in firmware.config.models}
    if runs:
        firmware = with_firmware_run(with_baked_arenas(firmware, graphs), graphs, keeps=keeps_run)
    if not graphs:
        return firmware
    firmware = with_measured_arenas(firmware, graphs)
    try:
        firmware = with_arenas(firmware, graphs)
    except UnknownNeeds:
        overflows = firmware.link and firmware.link.layout.overflows
        if not (overflows or any(run.failures for run in firmware.runs)):
            raise
        return firmware._replace(
            arenas=()
        )  # the link or the run has failed, which says why there is no minimum
    return with_notes(firmware)


def with_runs_judged(firmware: Firmware) -> Firmware:
    """Return the firmware with the measurements that its limits need, for a command that enforces those.

    A run on the user's library stands in for one of the firmware that was not made, or that got nowhere. It
    does for a split arena too, for which a run of the firmware measures nothing.
    """
    config = firmware.config
    if any(m.baked and (config.has_run_limits or m.settings.stack is not None) for m in firmware.models):
        from budget.firmware.running import with_figures_of_baking

        firmware = with_figures_of_baking(firmware)
        if all(model.baked for model in firmware.models):
            return firmware._replace(judges_runs=True)
    was_tried = any(run.source == "firmware" for run in firmware.runs)
    is_unmeasured = not in_firmware(firmware.runs) or any(arena.parts for arena in firmware.arenas)
    stands_in = config.has_run_limits and config.measure.library and is_unmeasured
    if was_tried and not (config.measure.results or stands_in):
        return firmware._replace(judges_runs=True)
    has_library = config.measure.results or config.measure.library or config.tflm
    if firmware.not_run and config.has_run_limits and not has_library:
        return firmware._replace(runs=(*firmware.runs, Run("firmware")), judges_runs=True)
    if not (config.has_run_limits or config.measure.results or firmware.runs):
        return firmware
    if config.has_run_limits:
        config.require_models()
    if config.models and (config.measure.results or not firmware.tflm_absent):
        from budget.firmware.running import with_every_model_measured

        firmware = with_every_model_measured(firmware)
    return firmware._replace(judges_runs=True)
