"""What the names in a map or an ELF show of the age of its TFLM."""

import re
from collections.abc import Callable, Iterator

from budget.evidence import Reading
from budget.target import CMSIS_NN, DECEMBER_2024, EARLY, OCTOBER_2026, OLDER, Quirk, Target

SOURCE = "the link"
_MOVED = re.compile(r"(tflite::micro::|6tflite5micro\d\d)Micro(Interpreter|Allocator)")


def read_age(names: str, mentions: Callable[[str], bool], target: Target) -> Iterator[Reading]:
    """Yield the release and the quirks, where the names say more than `target` does, or say otherwise.

    `names` has every linked symbol, and `mentions` finds those that the linker discarded too. The signs are
    mostly virtual functions, which the linker keeps. What a link cannot show is taken to be at its worst.
    """

    def has(name: str) -> bool:
        return name in names or mentions(name)

    is_cmsis = target.kernels == CMSIS_NN.name
    if _MOVED.search(names):
        # A tree of another release is not the one that was linked.
        known = target.quirks if target.release == OCTOBER_2026 else ()
        yield from _readings(OCTOBER_2026, {*known, Quirk.STATIC_LAYOUTS})
    elif target.is_older:
        return
    elif has("SetAlternateProfiler"):
        if not target.release:
            yield from _readings(DECEMBER_2024, {Quirk.MAYBE_ONE_BATCH} if is_cmsis else set())
    elif has("SimpleMemoryAllocator") or (has("InvokeSubgraph") and has("AllocateTempTfLiteTensor")):
        yield from _older(has, is_cmsis)


def _older(has: Callable[[str], bool], is_cmsis: bool) -> Iterator[Reading]:
    is_of_2022 = not has("SingleArenaBufferAllocator")
    has_new_lstm = has("arm_lstm_unidirectional_s8") if is_cmsis else has("CreateGateParams")
    quirks = {
        Quirk.NO_PER_CHANNEL: not (has("FullyConnectedPerChannel") or has("arm_fully_connected_wrapper_s8")),
        Quirk.OLD_LSTM: not has_new_lstm,
        Quirk.ONE_PLAN: not has("MicroInterpreterContext"),
        Quirk.OLD_PLANNER: is_of_2022 and not has("MarkAllocationLifetimes"),
        Quirk.EVERY_ZERO_POINT: is_of_2022 and not has("MicroContext"),
        Quirk.DENSE_MULTIPLIERS: is_of_2022 and is_cmsis and has("MicroContext"),
        Quirk.ERROR_REPORTER: not has("MicroInterpreterContext"),
        Quirk.ONE_BATCH: is_cmsis,
    }
    release = EARLY if is_of_2022 and not has("MicroResourceVariables") else OLDER
    return _readings(release, {quirk for quirk, is_so in quirks.items() if is_so})


def _readings(release: str, quirks: set[str]) -> Iterator[Reading]:
    yield Reading("release", release, SOURCE)
    yield Reading("quirks", tuple(sorted(map(str, quirks))), SOURCE)
