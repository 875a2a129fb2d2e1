"""Advice on what TFLM links and a firmware can do without: its planners, and the C library's abort."""

import re
from collections.abc import Iterator

from budget.config.known_kernels import kernels_hint
from budget.firmware.state import Firmware
from budget.forecast.table import ForecastTable, fingerprint
from budget.linkmap.image import Image
from budget.records.forecast import Advice

_PLANNER = re.compile("(Greedy|Linear)MemoryPlanner|ReverseSortInPlace")
PLANNERS = 980  # bytes of those in a Cortex-M4 library without logging, which has the least
_STORED_PLAN, _OFFSET = 200, 4  # what takes their place, and the most that each buffer adds
_SIGNALS = (
    *("raise", "_raise_r", "signal", "_signal_r", "_init_signal", "_init_signal_r"),
    *("__sigtramp", "__sigtramp_r", "_kill", "_kill_r", "_getpid", "_getpid_r"),
)


def starting(firmware: Firmware) -> Iterator[Advice]:
    """Advise doing without TFLM's planners and the C library's abort, where that saves Flash."""
    link, forecast = firmware.link, firmware.forecast
    if link and link.footprint.has_interpreter:
        yield from _planners(firmware, linked_planners(link.image), "map")
        yield from _abort(_linked_signals(link.image), "map")
    elif forecast and forecast.table:
        yield from _planners(firmware, PLANNERS, "forecast")
        # The firmware itself may have an abort already.
        yield from _abort(0 if link else _forecast_signals(forecast.table, forecast.wanted), "forecast")


def linked_planners(image: Image) -> int:
    """Return the Flash of TFLM's planners in a link. The generated start-up code does without them."""
    return sum(piece.size for piece in image.pieces() if _PLANNER.search(piece.symbol))


def _planners(firmware: Firmware, linked: int, source: str) -> Iterator[Advice]:
    models = [model for model in firmware.models if not model.baked]
    flash = linked - sum(_STORED_PLAN + _OFFSET * len(model.arena.buffers) for model in models)
    if flash > 0 and all(model.has_start_up and model.has_exact_plan for model in models):
        yield Advice(
            "shrink-start-up",
            "TFLM's planners work out at every start what is known at build time.",
            "Create the interpreter with the header from 'budget generate --startup'."
            + kernels_hint(firmware.config),
            flash,
            source=source,
            at_least=True,
        )


def _abort(flash: int, source: str) -> Iterator[Advice]:
    if flash > 0:
        yield Advice(
            "shrink-abort",
            "TFLM calls abort, and the C library's brings in signal handling.",
            "Define abort yourself, to halt or reset.",
            flash,
            source=source,
            at_least=True,
        )


def _linked_signals(image: Image) -> int:
    sizes = {piece.symbol: piece.size for piece in image.pieces() if piece.archive}
    return sum(sizes.get(name, 0) for name in _SIGNALS) if "abort" in sizes else 0


def _forecast_signals(table: ForecastTable, wanted: set[str]) -> int:
    freed = set(map(fingerprint, _SIGNALS))
    whole, rest = (sum(c.size.flash for c in table.charges(wanted, None, gone)) for gone in ((), freed))
    return whole - rest
