"""The gate with a boot: on the keyword spotter KWS_ELF, and on each file in the folder PUBLIC_FIRMWARE."""

import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CannotRun, Command, Figure, program, run

ROUNDS = 5


def measure(scratch: Path) -> Iterator[Figure]:
    if not (os.environ.get("KWS_ELF") and os.environ.get("PUBLIC_FIRMWARE")):
        raise CannotRun("it needs KWS_ELF with its map beside it, and the folder PUBLIC_FIRMWARE.")
    costs = [run(_gate(Path(os.environ["KWS_ELF"]), scratch)) for _ in range(ROUNDS)]
    cpu = statistics.median(cost.cpu_seconds for cost in costs)
    seconds = statistics.median(cost.seconds for cost in costs)
    yield Figure("the gate with a boot, keyword spotter", seconds, 1.5, " s", f"CPU {cpu:.2f} s")
    files = [each for each in Path(os.environ["PUBLIC_FIRMWARE"]).iterdir() if each.suffix != ".map"]
    costs = [run(_gate(each, scratch)) for each in sorted(files)]
    times, count = [cost.seconds for cost in costs], f"{len(costs)} files"
    yield Figure("the gate with a boot, public firmware, median", statistics.median(times), 2, " s", count)
    yield Figure("the gate with a boot, public firmware, slowest", max(times), 15, " s", count)
    yield Figure("the gate with a boot, peak memory", max(c.peak_mib for c in costs), 300, " MiB", count)


def _gate(file: Path, scratch: Path) -> Command:
    """Return the check of a copy of an ELF or a flash image, beside which no earlier run is kept."""
    copy, link_map = Path(shutil.copy(file, scratch)), file.absolute().with_suffix(".map")
    copy.with_name(f"{copy.name}.run.json").unlink(missing_ok=True)
    words = [*[link_map] * link_map.exists(), "--image" if file.suffix == ".bin" else "--elf", copy]
    return Command([program("budget"), "check", "--no-config", *words], scratch, statuses=(0, 1))
