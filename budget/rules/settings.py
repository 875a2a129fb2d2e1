"""Rules on the settings: that they apply, and describe the TFLM that is linked."""

from collections.abc import Iterator

from budget.cores import architecture_in
from budget.evidence import zephyr
from budget.firmware.state import Comparison, Firmware
from budget.records.limits import Failure, Unverified
from budget.records.report import Report
from budget.report.wording import forecast_suffix
from budget.rules.layouts import same_layouts
from budget.target import Quirk, kernel_title


def same_tflm(firmware: Firmware) -> Iterator[Failure]:
    """Fail a link whose TFLM is not the one that the arenas or the application were made for."""
    yield from same_layouts(firmware)
    if not (firmware.link and firmware.arenas):
        return
    footprint, target = firmware.link.footprint, firmware.config.target
    linked, title = footprint.kernels, target.kernel_set.title
    # A vendor's kernels may be built on any of the others, and their memory is the user's figure anyway.
    if linked and linked != target.kernels and not target.kernel_set.wraps_others:
        yield Failure(
            "other-tflm",
            f"the link holds {kernel_title(linked)} kernels, but the arena was computed for {title} kernels.",
            f"Set 'kernels: {linked}', or link the library that you meant.",
        )
    elif linked == target.kernels and footprint.simd and footprint.simd != target.simd:
        yield Failure(
            "other-tflm",
            f"the link holds {title}'s {footprint.simd} code, but the arena was computed for its "
            f"{target.simd} code.",
            f"Name the right board or core, or set 'tflm: {{simd: {footprint.simd}}}'.",
        )
    # The generated header sees how the application is compiled, but not how the library was.
    if footprint.static_memory not in (None, target.has_small_structures):
        found, assumed = ("without", "with") if target.static_memory else ("with", "without")
        setting = "off" if target.static_memory else "on"
        yield Failure(
            "other-tflm",
            f"the link holds a TFLM built {found} TF_LITE_STATIC_MEMORY, but the arena was computed for one "
            f"{assumed} it.",
            f"Set 'tflm: {{static_memory: {setting}}}', or link the library that you meant.",
        )


def same_tflm_seen(firmware: Firmware) -> Iterator[Unverified]:
    """Say what the link does not show of the TFLM that the arenas were computed for."""
    link, target = firmware.link, firmware.config.target
    is_exact = all(arena.needs.is_measured or arena.needs.is_baked for arena in firmware.arenas)
    if not (link and link.footprint.has_tflm) or is_exact:
        return
    footprint, kernels = link.footprint, target.kernel_set
    architecture = architecture_in(footprint.cpu)
    has_simd = (
        footprint.simd or not kernels.has_variants or (architecture and architecture.simd == target.simd)
    )
    has_layouts = footprint.static_memory is not None or Quirk.STATIC_LAYOUTS in target.quirks
    unseen = {}  # by the name of the setting
    if not (footprint.kernels or kernels.wraps_others):
        unseen["kernels"] = f"{kernels.title} kernels"
    if not has_simd:
        unseen["simd"] = f"{kernels.title}'s {target.simd} code"
    if not has_layouts:
        unseen["static_memory"] = f"TF_LITE_STATIC_MEMORY {'on' if target.static_memory else 'off'}"
    # Zephyr compiles TFLM in the same build, so its commands show what LTO hides.
    for fact in firmware.config.read:
        if fact.source == zephyr.SOURCE and firmware.config.measure.is_from_build:
            unseen.pop(fact.name, None)
    if unseen:
        facts = " and ".join(unseen.values())
        fault = f"The arena is for {facts}, and the link does not show whether TFLM was built so."
        fix = "A link by GNU ld with --gc-sections and without LTO shows most."
        yield Unverified("tflm-build", fault, fix, subject="+".join(unseen))


def recognised_tflm(firmware: Firmware) -> Iterator[Unverified]:
    """Doubt a link in which a part that every TFLM has comes out as next to nothing."""
    if firmware.link and (names := firmware.link.footprint.unrecognised):
        fault = (
            f"Next to nothing of TFLM's {' or '.join(names)} was recognised, so those bytes count for other "
            "components. Your TFLM may be newer than this release of budget."
        )
        fix = "Upgrade tflm-budget, or limit only the total."
        yield Unverified("tflm-version", fault, fix, subject="+".join(names))


def unchosen_boards(firmware: Firmware) -> Iterator[Unverified]:
    """Doubt a check in which no board is chosen, although the file has settings for several."""
    if (names := firmware.config.unchosen) and firmware.whole:
        fault = f"No board is chosen, so what budget.yaml says of {', '.join(names)} was not applied."
        yield Unverified("board-not-chosen", fault, "Choose one with --board, or with 'board:'.")


def unchosen_variants(firmware: Firmware) -> Iterator[Unverified]:
    """Doubt a check in which no variant is chosen, if only they have limits or the report is of one."""
    config, setup = firmware.config, firmware.comparison and firmware.comparison.new.setup
    is_unlimited = firmware.whole and not config.limits
    if config.variants and not config.variant and (is_unlimited or (setup and setup.variant)):
        names = ", ".join(config.variants)
        fault = f"No variant is chosen, so what budget.yaml says of {names} was not applied."
        yield Unverified("board-not-chosen", fault, "Choose one with --variant.", subject="variant")


def differences(firmware: Firmware) -> Iterator[str]:
    """Yield a note on each reason, other than the code, for a change against the baseline."""
    new, old, _ = firmware.comparison or Comparison(Report())
    if not (old and old.setup and new.setup):
        return
    compared = ["board", "linker"]
    if old.models and new.models:
        compared.append("target")
    for what in compared:
        before, after = getattr(old.setup, what), getattr(new.setup, what)
        if before and after and before != after:
            yield f"The baseline's {what} is {before}, and this one's is {after}."
    before, after = forecast_suffix(old), forecast_suffix(new)
    if before != after and old.total and new.total:
        which = "the baseline" if before else "this report"
        yield f"Only {which} holds forecasts, so part of the change is their error."
