"""`budget report --history` on 500 full reports, against only parsing the same files as JSON."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.timing import CannotRun, Command, Figure, in_corpus, program, side_by_side, time_ratio

REPORTS = 500
# The maps that the reports of a history take in turn, so that every step has changes.
HISTORIES = {
    "keyword spotter": ("kws-links/kws_cmsis_int8.map", "kws-links/kws_cmsis_all.map"),
    "ESP-IDF": ("maps/tflm_espidf_person_detection.map", "maps/tflm_espidf_micro_speech.map"),
}
_PARSE = "import json, pathlib\nfor file in pathlib.Path('reports').iterdir(): json.loads(file.read_bytes())"


def measure(scratch: Path) -> Iterator[Figure]:
    (scratch / "reports").mkdir()
    for name, maps in HISTORIES.items():
        texts = [_report(in_corpus(each)) for each in maps]
        size = sum(
            (scratch / "reports" / f"{n}.json").write_text(texts[n % 2].replace("LABEL", f"commit {n}"))
            for n in range(REPORTS)
        )
        formats = (f"--format={each}=history.{each}" for each in ("json", "markdown", "html"))
        history = Command([program("budget"), "report", "--history", "reports", *formats], scratch)
        ours, theirs = side_by_side(history, Command([sys.executable, "-c", _PARSE], scratch), rounds=3)
        rows = json.loads((scratch / "history.json").read_text())["history"]
        if sum(bool(row["components"]) for row in rows) != REPORTS - 1:
            raise CannotRun("the history does not show a change at every step.")
        about = f"{REPORTS} reports, {size / 2**20:.0f} MiB"
        yield Figure(f"history, {name}", median(cost.seconds for cost in ours), 10, " s", about)
        yield Figure("the same, peak memory", max(cost.peak_mib for cost in ours), 500, " MiB", about)
        yield time_ratio("the same / json.loads alone", ours, theirs, most=5)


def _report(linker_map: Path) -> str:
    flags = "--no-config", "--limit=total.flash=4M", "--label=LABEL", "--format=json"
    run = subprocess.run([program("budget"), "check", linker_map, *flags], capture_output=True, text=True)
    if run.returncode:
        raise CannotRun(run.stderr)
    return run.stdout
