"""No error leaves a passing report, and none removes a report that the command reads."""

import os
import sys
from pathlib import Path

import pytest

from budget.report import FORMATS
from tests.maps import kws_map
from tests.projects import run

CHECK = "check app.map --limit total.flash=1M"
REPORTS = " ".join(f"--format {name}=out/report{suffix}" for name, suffix in FORMATS.items())


@pytest.fixture(autouse=True)
def passed(budget):
    kws_map()
    assert budget(f"{CHECK} {REPORTS}").status == 0


def left():
    return sorted(path.name for path in Path("out").iterdir())


@pytest.mark.parametrize(
    "line",
    [
        f"{CHECK} {REPORTS} --strcit",
        f"{CHECK} {REPORTS} --board",
        f"{CHECK} {REPORTS.replace('--format ', '--formt=')}",
        f"{CHECK} {REPORTS.replace('json=', 'jsno=')}",
        f"chek app.map {REPORTS}",
        f"{CHECK} {REPORTS} --config missing.yaml",
        f"{CHECK} {REPORTS} --format html=app.map",
        f"{CHECK} {REPORTS} --format html=out",
    ],
    ids=["flag", "value", "format-flag", "format", "command", "settings", "refused", "folder"],
)
def test_a_mistake_removes_every_earlier_report(budget, line):
    assert (budget(line).status, left()) == (2, [])


def test_help_removes_nothing(budget):
    with pytest.raises(SystemExit):
        budget(f"{CHECK} {REPORTS} --help")
    assert len(left()) == len(FORMATS)


@pytest.mark.parametrize("mistake", ["", "--strcit"])
@pytest.mark.parametrize(
    ("line", "config"),
    [
        (f"{CHECK} --baseline out/report.json", ""),
        (f"{CHECK} --baseline=out/report.json", ""),
        (CHECK, "measure: {results: out/report.json}"),
        ("report out/*.json", ""),
        ("report --history out", ""),
    ],
)
def test_a_report_that_is_also_an_input_stays(budget, line, config, mistake):
    result = budget(f"{line} {REPORTS} {mistake}", config=config or None)
    assert (result.status, left()) == (2, ["report.json"])


@pytest.mark.skipif(not Path("/dev/full").is_char_device(), reason="there is no device that is always full")
def test_a_full_disk_leaves_no_report(budget):
    assert (budget(f"{CHECK} {REPORTS} --format text=/dev/full").status, left()) == (2, [])


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_a_report_that_is_open_elsewhere_is_emptied(budget):
    with Path("out/report.csv").open():
        result = budget(f"check app.map --limit total.flash=1K {REPORTS}")
    assert result.status == 2 and "Close any program" in result.err
    texts = {name: Path("out", name).read_bytes() for name in left()}
    assert texts.pop("report.csv") == b"" and all(b"over its limit" in text for text in texts.values())


def test_a_report_that_is_locked_is_named(budget, monkeypatch):
    def refuse_csv(action):
        def refusing(path, *rest, **settings):
            if str(path).endswith(".csv"):
                raise PermissionError(13, "Permission denied")
            return action(path, *rest, **settings)

        return refusing

    for name in ("unlink", "truncate"):
        monkeypatch.setattr(os, name, refuse_csv(getattr(os, name)))
    result = budget(f"{CHECK} {REPORTS} --strcit")
    assert left() == ["report.csv"] and "report.csv cannot be removed" in result.err


# The command is signalled once its first report is staged. A destructor, like a callback, drops exceptions.
STOPPING = """
import os, pathlib, signal, sys, time
from budget.cli import main

number, is_dropped = signal.Signals[sys.argv.pop(1)], sys.argv.pop(1) == "True"
signal.signal(number, signal.SIG_DFL)  # a job in the background starts with SIGINT ignored
class Dropping:
    def __del__(self):
        signal.raise_signal(number)
def stop(*_):
    try:
        Dropping() if is_dropped else signal.raise_signal(number)
        for _ in range(1000):
            time.sleep(0.01)
    finally:
        signal.raise_signal(number)  # as `timeout` and Make do, while the command tidies up
pathlib.Path.replace = stop
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("name", "is_dropped", "status"),
    [("SIGTERM", False, 143), ("SIGINT", False, 130), ("SIGTERM", True, 143)],
)
def test_a_signal_leaves_neither_a_report_nor_a_temporary_file(name, is_dropped, status):
    done = run(sys.executable, "-c", STOPPING, name, is_dropped, *f"{CHECK} --label new {REPORTS}".split())
    assert (done.returncode, done.stdout, left()) == (status, "", [])
