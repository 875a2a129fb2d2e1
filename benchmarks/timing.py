"""What the benchmarks share: finding programs, and timing whole processes side by side."""

import importlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_MAXRSS_PER_MIB = 1024 * 1024 if sys.platform == "darwin" else 1024


class CannotRun(Exception):
    """Something that a benchmark needs is missing, or does not work."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    most: float  # the target
    unit: str
    detail: str = ""


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    folder: Path | None = None
    statuses: Sequence[int] = (0,)  # with which it may exit


@dataclass(frozen=True)
class Cost:
    seconds: float  # on the clock
    cpu_seconds: float
    peak_mib: float


def figures_of(benchmark: str) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        return list(importlib.import_module(f"benchmarks.bench_{benchmark}").measure(Path(scratch)))


def program(name: str, how_to_get: str = "") -> str:
    """The program that the variable NAME names, or else the one in this environment or on PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    found = shutil.which(os.environ.get(name.upper(), name), path=path)
    if found is None:
        raise CannotRun(f"{name} was not found. {how_to_get}")
    return str(Path(found).absolute())


def in_corpus(name: str) -> Path:
    """A file of the corpus that TFLM_CORPUS names."""
    if not os.environ.get("TFLM_CORPUS"):
        raise CannotRun(f"it needs {name}. Set TFLM_CORPUS to the corpus of models and maps.")
    path = Path(os.environ["TFLM_CORPUS"], name).absolute()
    if not path.is_file():
        raise CannotRun(f"{path} is missing. Check TFLM_CORPUS.")
    return path


def real_tflm() -> tuple[Path, Path]:
    """The tree and the library that TFLM and TFLM_LIB name."""
    if not (os.environ.get("TFLM") and os.environ.get("TFLM_LIB")):
        raise CannotRun("it needs TFLM and TFLM_LIB for a Cortex-M4F library with CMSIS-NN.")
    return Path(os.environ["TFLM"]).absolute(), Path(os.environ["TFLM_LIB"]).absolute()


def run(command: Command, *, has_cache: bool = True) -> Cost:
    """Time a command. Without `has_cache`, it finds nothing that an earlier run has compiled or baked."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory() as empty:
        variables = None if has_cache else {**os.environ, "XDG_CACHE_HOME": empty}
        start = time.perf_counter()
        process = subprocess.Popen(
            command.words, cwd=command.folder, env=variables, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in command.statuses:
            output.seek(0)
            raise CannotRun(f"{command.words[0]} failed:\n{output.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _MAXRSS_PER_MIB)


def side_by_side(ours: Command, theirs: Command, rounds: int) -> tuple[list[Cost], list[Cost]]:
    """Run the two in turn, so that a busy machine slows both. A first round warms the caches."""
    pairs = [(run(ours), run(theirs)) for _ in range(rounds + 1)][1:]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def time_ratio(name: str, ours: Sequence[Cost], theirs: Sequence[Cost], most: float) -> Figure:
    """The median of each round's ratio on the clock. A shared machine's speed changes between rounds."""
    ratio = statistics.median(a.seconds / b.seconds for a, b in zip(ours, theirs, strict=True))
    mine, peer = (statistics.median(cost.seconds for cost in costs) for costs in (ours, theirs))
    cpu, peer_cpu = (statistics.median(cost.cpu_seconds for cost in costs) for costs in (ours, theirs))
    detail = f"{mine * 1000:.0f} / {peer * 1000:.0f} ms (CPU {cpu * 1000:.0f} / {peer_cpu * 1000:.0f} ms)"
    return Figure(name, ratio, most, "x", detail)
