"""The stack of the task that runs Invoke in firmware that is not booted, read off the code.

Its size comes from the call that creates the task, and a bound on its depth from the prologues.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from budget.emulate.finished.flow import Site, call_sites
from budget.emulate.finished.frames import Frames
from budget.emulate.finished.names import Function, Names
from budget.emulate.finished.setup_code import SetupCode
from budget.errors import printable
from budget.linkmap.executable import RISCV, XTENSA, Executable, symbol_at
from budget.records.measurement import Measurement, Stack
from budget.target import round_up

# Each takes the task's function first and the size of its stack third. Universal is Arduino's.
_CREATES = re.compile(r"(MPU_)?xTaskCreate(Static)?(PinnedToCore|AffinitySet|Universal)?(WithCaps)?")
_OF_ESP_IDF = ("esp_startup_start_app", "xTaskCreatePinnedToCore", "xTaskCreateStaticPinnedToCore")
_SETTINGS = {"main_task": "CONFIG_ESP_MAIN_TASK_STACK_SIZE", "loopTask": "SET_LOOP_TASK_STACK_SIZE"}
_MOST_CALLERS = 256

_XTENSA_FRAME = 192  # XT_STK_FRMSZ of the ESP32 and the ESP32-S3
_ESP_RISCV_FRAME = 160  # RV_STK_FRMSZ
_ESP_RISCV_COPROCESSORS = 416  # the P4's FPU, loops and vector unit, with their table and alignment
_RISCV_FRAME = 128
_THUMB_FRAME, _THUMB_FLOATS = 36, 72  # with the alignment
_THUMB_SWITCH, _THUMB_SWITCH_FLOATS = 40, 64
_CANARY, _WATCHPOINT = 16, 60  # the latter guards 32 B at a multiple of 32
_THREAD_LOCAL = ("_thread_local", "_thread_local_data", "_thread_local_bss")


class _Depth(NamedTuple):
    """The bytes that the frames from a function down to a call of TFLM take, its own included."""

    least: int
    most: int


def task_stack(
    setup: SetupCode, names: Names, entry: int, kernels: Iterable[int], measured: Measurement | None = None
) -> Stack | None:
    """Return the stack that Invoke runs on, or None if nothing calls Invoke.

    Of several, it is the one that fares worst. `entry` is where the set-up starts, and `kernels` are the
    invoke functions of the model's ops. With `measured`, the depths that TFLM was seen to reach count too.
    """
    tasks, frames = _Tasks(setup, names), Frames(names, setup.calls)
    to_invoke, to_allocate = tasks.depths(names.invoke, frames), tasks.depths(names.allocate, frames)
    own = min((frames.size(each.address) for each in names.invoke), default=0)
    seen = max(own, measured.inference.stack if measured and measured.inference else 0)
    bound = max(seen, frames.of_invoke(each & ~1 for each in kernels))
    stacks = []
    for root in tasks.serving(entry, to_invoke):
        least, most = to_invoke[root].least + seen, to_invoke[root].most + bound
        if measured and root in to_allocate:
            least = max(least, to_allocate[root].least + measured.allocate_stack)
            most = max(most, to_allocate[root].most + measured.allocate_stack)
        stacks.append(_stack(names, frames, root, tasks.sizes.get(root), _Depth(least, most)))
    return max(stacks, key=_badness, default=None)


def _stack(names: Names, frames: Frames, root: int, sizes: set[int | None] | None, peak: _Depth) -> Stack:
    """Return the stack whose first function is `root`. `sizes` has those of its tasks, if it is a task's."""
    program, function = names.program, names.plain[root]
    label = f"'{printable(function)}'" if function else f"0x{root:08x}"
    if sizes is None:
        return Stack(f"the stack of {label}", None, peak.most, at_most=True)
    setting = _SETTINGS.get(function) if _is_esp_idf(program) and _starts_application(names, root) else None
    name = f"the stack of the task {label}" + (f" ({setting})" if setting else "")
    interrupt, scheduler = _allowance(program)
    scheduler += sum(frames.size(each.address) for each in names.find("vPortTaskWrapper"))
    known = [size for size in sizes if size is not None]
    if len(known) < len(sizes):
        return Stack(name, None, peak.most, interrupt, scheduler, at_most=True)
    if peak.least > max(known):
        return Stack(name, max(known), peak.least, interrupt, scheduler)
    return Stack(name, min(known), peak.most, interrupt, scheduler, at_most=True)


def _badness(stack: Stack) -> tuple[int, int]:
    """Return a key that puts a failure above a doubt, that above an unknown size, and that above a pass."""
    if stack.usable is None:
        return 1, stack.need
    lack = stack.need - stack.usable
    return 0 if lack <= 0 else 2 if stack.at_most else 3, lack


def _starts_application(names: Names, task: int) -> bool:
    """Whether a task is the framework's own, and not one of the application's with the same name."""
    program = names.program
    function = symbol_at(program.functions, task)
    sites = call_sites(program, function) if function else []
    return any(names.plain.get(site.target) in ("app_main", "setup") for site in sites)


def stack_unit(program: Executable) -> int | None:
    """Return the bytes that xTaskCreate takes as one unit of a stack. None without it, or if that is unknown.

    FreeRTOS counts words, and ESP-IDF bytes. Xtensa's other ports differ among themselves.
    """
    if _is_esp_idf(program):
        return 1
    return 4 if program.core != XTENSA and any(map(_CREATES.search, program.addresses)) else None


def _is_esp_idf(program: Executable) -> bool:
    return program.core in (RISCV, XTENSA) and any(name in program.addresses for name in _OF_ESP_IDF)


def _allowance(program: Executable) -> tuple[int, int]:
    """Return the most that an interrupt and that FreeRTOS take of a task's stack. Handlers run on another."""
    addresses, floats = program.addresses, program.float_registers
    check = _CANARY * ("vApplicationStackOverflowHook" in addresses)
    if program.core not in (RISCV, XTENSA):
        switch = _THUMB_SWITCH + _THUMB_SWITCH_FLOATS * bool(floats)
        return _THUMB_FRAME + _THUMB_FLOATS * bool(floats), switch + 8 + check
    if not _is_esp_idf(program):
        frame = _XTENSA_FRAME if program.core == XTENSA else round_up(_RISCV_FRAME + 33 * floats, 16)
        return frame, 16 + check
    check = _WATCHPOINT if "vPortSetStackWatchpoint" in addresses else check
    local = sum(
        max(addresses[f"{name}_end"] - addresses[f"{name}_start"], 0)
        for name in _THREAD_LOCAL
        if f"{name}_start" in addresses and f"{name}_end" in addresses
    )
    shared = 16 + round_up(local, 16) + check  # the top is aligned down
    if program.core == RISCV:
        return _ESP_RISCV_FRAME, shared + _ESP_RISCV_COPROCESSORS * bool(floats)
    return _XTENSA_FRAME, shared + _xtensa_coprocessors(program)


def _xtensa_coprocessors(program: Executable) -> int:
    """Return XT_CP_SIZE, rounded up: the room at the top of each stack for the FPU and the vector unit."""
    if "_xt_coproc_sa_offset" not in program.addresses:
        return 0
    saved = int.from_bytes(program.read(program.addresses["_xt_coproc_sa_offset"] + 28, 4), "little")
    alignment = 4 if saved % 16 else 16
    return round_up(12 + round_up(saved, 16) + alignment, 16)


class _Tasks:
    """The tasks that a firmware creates, and the calls that lead from them to TFLM."""

    def __init__(self, setup: SetupCode, names: Names) -> None:
        self._setup, self._names, program = setup, names, names.program
        self._sites = cache(self._sites_of)
        self.sizes: dict[int, set[int | None]] = {}  # in bytes, by the task's function
        self._creators: dict[int, set[int]] = defaultdict(set)
        unit = stack_unit(program)
        creates = {each.address for name in names.matching(_CREATES) for each in names.find(name)}
        for caller in {caller for each in creates for caller in setup.calls.callers[each]} - creates:
            for target, (task, _, size, _), _ in self._sites(caller):
                if target in creates and task:
                    self.sizes.setdefault(task & ~1, set()).add(size * unit if size and unit else None)
                    self._creators[task & ~1].add(caller)

    def depths(self, ends: Iterable[Function], frames: Frames) -> dict[int, _Depth]:
        """Return the depth at which one of `ends` is called, by the first function on each stack."""
        queue = [each.address for each in ends]
        found, own = dict.fromkeys(queue, _Depth(0, 0)), {each.address for each in self._names.invoke}
        below: dict[int, list[Site]] = defaultdict(list)
        roots = []
        for function in queue:
            callers, is_root = self._callers(function)
            if function not in found and (is_root or len(queue) > _MOST_CALLERS):
                roots.append(function)
            for caller, site in callers if len(queue) <= _MOST_CALLERS else ():
                if caller not in own:  # Invoke calls AllocateTensors only if nothing else has
                    queue += [caller] * (caller not in queue)
                    below[caller].append(site)

        def depth(function: int, entered: set[int]) -> _Depth | None:
            if function not in found and function not in entered:  # recursion counts once
                entered.add(function)
                ways = [
                    (0 if site.is_tail else frames.size(function), rest)
                    for site in below[function]
                    if (rest := depth(site.target, entered))
                ]
                if ways:
                    least = min(size + rest.least for size, rest in ways)
                    found[function] = _Depth(least, max(size + rest.most for size, rest in ways))
            return found.get(function)

        return {root: each for root in roots if (each := depth(root, set()))}

    def serving(self, entry: int, roots: Iterable[int]) -> list[int]:
        """Return those of the roots that may invoke the interpreter whose set-up starts in `entry`.

        One that makes an interpreter of its own, apart from that set-up, is taken to invoke only that.
        """
        setup, roots = self._setup, list(roots)
        builds = {function for builder in setup.builders for function in setup.leading_to(builder)}
        above = {entry, *setup.calls.above([entry], ())}
        return [
            root for root in roots if root not in builds or root in above or entry in setup.leading_to(root)
        ] or roots

    def _callers(self, function: int) -> tuple[list[tuple[int, Site]], bool]:
        """Return the calls of a function with their callers, and whether a stack may also start with it."""
        if self._names.plain[function] == "main":
            return [], True
        users = sorted(self._setup.calls.callers[function])
        calls = [(user, site) for user in users for site in self._sites(user) if site.target == function]
        # Whatever else has the function's address may hand it to a timer, a server or a thread.
        is_handed_on = set(users) - {user for user, _ in calls} - self._creators[function]
        return calls, bool(function in self.sizes or is_handed_on or not calls)

    def _sites_of(self, address: int) -> list[Site]:
        program, thunks = self._names.program, self._setup.calls.thunks
        function = symbol_at(program.functions, address)
        sites = call_sites(program, function) if function else []
        return [site._replace(target=thunks.get(site.target, site.target)) for site in sites]
