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
    """Hold a stack that no boot has seen to the one that the settings give, or else to the link's own."""
    if firmware.whole is None:
        return
    footprint = firmware.whole.footprint
    has_limit = bool(firmware.config.limits_of("stack"))
    for model in firmware.models:
        given, found = model.settings.stack, firmware.measurement_of(model) if firmware.judges_runs else None
        room = _named(given, model.name, firmware) if isinstance(given, str) else given
        seen = [run.startup.stack for run in in_firmware(firmware.runs, model.name) if run.startup]
        if stack := next(
            (each for each in seen if each and each.usable is not None), None
        ):  # the run has judged it
            if room is not None and stack.usable is not None and room > stack.usable + _MOST_RESERVED:
                yield (
                    f"{model.name}: its 'stack' of {room:,} B is not believed, "
                    f"since it runs on {stack.name}, which has {stack.usable:,} B."
                )
            continue
        if found is None:
            if given is not None:
                fault = f"{model.name}: nothing was measured, so its stack was not checked."
                yield Unverified(
                    "stack-unmeasured",
                    fault,
                    "Give a measurement, or 'limits: {stack: SIZE}'.",
                    subject=model.name,
                )
            continue
        has_tasks = room is None and any(
            re.fullmatch(_STARTS_TASKS, item.symbol) for _, _, item in footprint.symbols()
        )
        bound = "what the link reserves" if room is None else "its task's stack"
        room = _start_up_stack(footprint) if room is None and not has_tasks else room
        if room is not None and found.stack > room:
            fault = over_limit_message(f"{model.name}: the measured stack", found.stack, bound, room)
            yield Failure(
                "stack-too-small", fault, "Reserve more, with room for the callers and for interrupts."
            )
        elif room is None and not has_limit:
            why = (
                "inference may run in any task of the RTOS"
                if has_tasks
                else "the map shows no stack reservation"
            )
            fault = f"{model.name}: {why}, so the measured {found.stack:,} B were not checked."
            yield Unverified("stack-not-found", fault, _GIVE, subject=model.name)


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
