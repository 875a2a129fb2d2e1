"""`budget init` in a workspace of 100,000 files, against only walking them in Python."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ROOT, CannotRun, Command, Figure, in_corpus, program, run, time_ratio

FOLDERS = 12_500  # each with a file of every suffix
# An SDK's mix. Each source has to be opened, since any of them may hold the model as an array.
SUFFIXES = (".c", ".h", ".c", ".h", ".h", ".yaml", ".txt", ".dts")
_LINE = "#define PERIPHERAL_{0}_STATUS_MASK (0x{0:08X}U) /* The state of channel {0}, as last read. */\n"
_WALK = "import os\nfor each in os.walk('.'): pass"


def measure(scratch: Path) -> Iterator[Figure]:
    shutil.copy(in_corpus("kws-links/kws_cmsis_int8.map"), scratch / "app.map")
    shutil.copy(ROOT / "examples" / "kws" / "kws.tflite", scratch)
    _write_sdk(scratch / "sdk")
    walk = Command([sys.executable, "-c", _WALK], scratch)
    ours, theirs = [], []
    for _ in range(4):  # the first round warms the caches
        (scratch / "budget.yaml").unlink(missing_ok=True)
        ours.append(run(Command([program("budget"), "init"], scratch)))
        theirs.append(run(walk))
    if "in app.map" not in (scratch / "budget.yaml").read_text():
        raise CannotRun("init did not take the map.")
    yield time_ratio("init among 100,000 files / os.walk", ours[1:], theirs[1:], most=10)


def _write_sdk(top: Path) -> None:
    """Write sources of 1 to 32 KiB, most of them small, and other files that are empty."""
    texts = ["".join(map(_LINE.format, range(11 * kib))) for kib in (1, 1, 2, 2, 4, 8, 32)]
    for number in range(FOLDERS):
        folder = top.joinpath(*f"{number:05}"[1:4], str(number))
        folder.mkdir(parents=True)
        for index, suffix in enumerate(SUFFIXES):
            is_source = suffix in (".c", ".h")
            (folder / f"file{index}{suffix}").write_text(texts[(number + index) % len(texts)] * is_source)
