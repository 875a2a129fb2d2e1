"""`budget check` against esp-idf-size on an ESP-IDF map, and against itself on ten times that map."""

import json
import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.timing import CannotRun, Command, Figure, in_corpus, program, side_by_side, time_ratio

COPIES = 10

# Each heading of the map, with what follows it up to its first entry.
_HEADINGS = re.compile(
    r"^(Archive member included.*|Discarded input sections|Memory Configuration\n\nName .*"
    r"|\*default\* .*\n\nLinker script and memory map|OUTPUT\(.*\n\nCross Reference Table\n\nSymbol .*)\n",
    re.MULTILINE,
)
_ADDRESS = re.compile(r"(^\S* \S* *|load address )0x(?!0{8})([0-9a-f]{8}) ?", re.MULTILINE)


def measure(scratch: Path) -> Iterator[Figure]:
    real = in_corpus("maps/tflm_espidf_person_detection.map")
    how = "Run 'pip install esp-idf-size' in an environment of its own, and set PEER_PYTHON to its python."
    peer = Command([program("peer_python", how), "-m", "esp_idf_size", real], scratch)
    text = Command([program("budget"), "check", real], scratch)
    check = Command([*text.words, "--format", "json"], scratch)
    ours, theirs = side_by_side(check, peer, rounds=41)
    yield time_ratio("budget check, as JSON / esp-idf-size", ours, theirs, most=1)
    peak, peer_peak = (max(cost.peak_mib for cost in costs) for costs in (ours, theirs))
    yield Figure("the same, peak memory", peak / peer_peak, 1, "x", f"{peak:.0f} / {peer_peak:.0f} MiB")
    yield time_ratio("the same, as text", *side_by_side(text, peer, rounds=15), most=1.1)

    large = scratch / "large.map"
    large.write_text(enlarged(real.read_text()))
    # A reader that skipped the copies would look fast.
    if _flash(large) != COPIES * _flash(real):
        raise CannotRun(f"the large map does not read as {COPIES} times the Flash of the other.")
    slow, quick = side_by_side(Command([program("budget"), "check", large], scratch), text, rounds=5)
    yield time_ratio("budget check, 10x map / 1x map", slow, quick, most=12)


def enlarged(text: str) -> str:
    """Every entry of the map ten times, each copy with addresses, regions, files and names of its own."""
    parts = [*_HEADINGS.finditer(text), None]
    return "".join(
        heading[0] + "".join(_copy(text[heading.end() : after and after.start()], n) for n in range(COPIES))
        for heading, after in pairwise(parts)
    )


def _copy(entries: str, number: int) -> str:
    if not number:
        return entries
    entries = _ADDRESS.sub(lambda found: f"{found[1]}0x{number}{found[2]} ", entries)
    for old, new in (("_seg ", "_seg{} "), (".obj", "{}.obj"), ("esp_", "es{}_"), ("tflite", "tflit{}")):
        entries = entries.replace(old, new.format(number))
    return entries


def _flash(path: Path) -> int:
    run = subprocess.run(
        [program("budget"), "check", path, "--no-config", "--format=json"], capture_output=True
    )
    if run.returncode:
        raise CannotRun(run.stderr.decode(errors="replace"))
    return int(json.loads(run.stdout)["total"]["flash"])
