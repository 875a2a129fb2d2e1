"""The rule that the stack which inference runs on is large enough for what was measured."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.errors import BudgetError, printable, suggest
from budget.firmware.state import Firmware
from budget.records.limits import Failure, Finding, Unverified
from budget.report.wording import over_limit_message
from budget.runs.record import in_firmware
from budget.symbols import plain_name

if TYPE_CHECKING:
    from budget.footprint.result import Footprint

# Of FreeRTOS, CMSIS-RTOS, Zephyr, RT-Thread, ThreadX, ChibiOS, NuttX and uC/OS.
_STARTS_TASKS = (
    r"xTaskCreate\w*|osThread(New|Create)|z_main_stack|rt_thread_(init|create)|_txe?_thread_create"
    r"|chThdCreate\w*|nxtask_create|OSTaskCreate\w*"
)
_MOST_RESERVED = 256  # of an array, for a guard and for thread-local data
_GIVE = "Give the model its 'stack:', as a symbol or a size."


def stacks(firmware: Firmware) -> Iterator[Finding]:
    """Hold a stack whose size no run has seen to the one that the settings give, or else to the link's."""
    if firmware.whole is None:
        return
    for model in firmware.models:
        given, name = model.settings.stack, model.name
        room = _named(given, name, firmware) if isinstance(given, str) else given
        seen = next((run.startup.stack for run in in_firmware(firmware.runs, name) if run.startup), None)
        found = firmware.measurement_of(model) if firmware.judges_runs else None
        if seen and seen.usable is not None:  # so the run has judged it
            if room is not None and room > seen.usable + _MOST_RESERVED:
                yield f"{name}: its 'stack' of {room:,} B is not believed: {seen.name} has {seen.usable:,} B."
        elif found:
            yield from _held(firmware, name, room, found.stack, is_bound=False)
        elif seen:
            yield from _held(firmware, name, room, seen.need, is_bound=True)
        elif given is not None:
            fault = f"{name}: nothing was measured, so its stack was not checked."
            fix = "Give a measurement, or 'limits: {stack: SIZE}'."
            yield Unverified("stack-unmeasured", fault, fix, subject=name)


def _held(
    firmware: Firmware, name: str, given: int | None, depth: int, *, is_bound: bool
) -> Iterator[Finding]:
    """Hold a measured depth, or a bound on it, to the given size or else to what the link reserves."""
    assert firmware.whole
    footprint = firmware.whole.footprint
    has_tasks = given is None and any(
        re.fullmatch(_STARTS_TASKS, item.symbol) for _, _, item in footprint.symbols()
    )
    room = _start_up_stack(footprint) if given is None and not has_tasks else given
    if room is not None and depth > room:
        what = f"{name}: the {'bound on its' if is_bound else 'measured'} stack"
        fault = over_limit_message(
            what, depth, "what the link reserves" if given is None else "its task's stack", room
        )
        fix = "Reserve more, with room for the callers and for interrupts."
        yield (
            Unverified("stack-tight", fault, fix, subject=name)
            if is_bound
            else Failure("stack-too-small", fault, fix)
        )
    elif room is None and not firmware.config.limits_of("stack"):
        why = (
            "inference may run in any task of the RTOS" if has_tasks else "the map shows no stack reservation"
        )
        fault = (
            f"{name}: {why}, so the {'estimated' if is_bound else 'measured'} {depth:,} B were not checked."
        )
        yield Unverified("stack-not-found", fault, _GIVE, subject=name)


def _start_up_stack(footprint: Footprint) -> int | None:
    sizes = (
        i.sram for row, part, i in footprint.symbols() if row == "reserved" and "stack" in part.name.lower()
    )
    return max(sizes, default=0) or None


def _named(symbol: str, model: str, firmware: Firmware) -> int | None:
    """Return the size of the array with that name. A forecast without a map has none."""
    if firmware.link is None:
        return None
    sizes = {
        plain_name(item.symbol): item.sram for _, _, item in firmware.link.footprint.symbols() if item.sram
    }
    found = [size for name, size in sizes.items() if name == symbol or name.endswith(f"::{symbol}")]
    if not found:
        fix = suggest(symbol, map(printable, sizes), "If the task's stack is from the heap, give its size.")
        raise BudgetError(
            f"the link has no array named '{printable(symbol)}'",
            file=firmware.link.image.path,
            place=f"the stack of '{model}'",
            fix=fix,
        )
    return min(found)
