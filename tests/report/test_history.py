"""`budget report --history`, on the mixtures of reports that teams keep."""

import csv
import io
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.cli import main
from budget.errors import BudgetError
from budget.records.history import Move, Reading
from budget.records.limits import Failure, Verdict
from budget.records.link import Total
from budget.records.models import ArenaRow, ModelRow
from budget.records.report import Report, Setup
from budget.report import read_report, render
from budget.target import Target
from tests.reports import link
from tests.support import ROOT

STORED = ROOT / "tests" / "public" / "stored"
STOPPED = Report(failures=("the build stopped",), causes=(Failure("build-failed", "the build stopped"),))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def firmware(code, board=None, **more):
    symbols = ("application", "src", "main", "main.o", code, 10), ("kernels", "ADD", "Add", "add.o", 50, 0)
    return link(*symbols, setup=Setup(Target(), board), needed=Total(code + 50, 10), **more)


def store(*reports, names=None):
    paths = [Path(name) for name in names or (f"{n}.json" for n in range(len(reports)))]
    for path, report in zip(paths, reports, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(render(report, "json"))
    return paths


def steps(report):
    return [(row.label, row.against, row.flash and row.flash.change) for row in report.history]


def test_a_row_has_the_figures_the_limit_and_what_moved():
    def model(size, *ops):
        return (ModelRow("net", size, ops, ArenaRow(0, 0, 0, size, size, "computed")),)

    limits = (Verdict("total", "flash", 500, 350, True, 150, "total"),)
    new = firmware(300, label="b2", limits=limits, models=model(96, "ADD", "MUL"))
    report = api.history(store(firmware(100, models=model(64, "ADD")), new))
    first, row = report.history
    assert (first.label, first.flash, row.against) == ("0.json", Reading(150), "0.json")
    assert (row.flash, row.sram, row.arena) == (Reading(350, 200, 500, 150), Reading(10, 0), Reading(96, 32))
    assert row.components == (Move("application", 200, 0),)
    assert "Flash: application +200; model net: size +32, arena +32, gains MUL" in render(report)
    rows = [row for row in csv.DictReader(io.StringIO(render(report, "csv"))) if row["report"] == "b2"]
    assert [(row["kind"], row["flash"]) for row in rows if row["flash"]] == [
        ("history", "350"),
        ("total change", "200"),
        ("component change", "200"),
        ("model change", "32"),
    ]


def test_boards_and_forecasts_are_compared_with_their_like_and_a_stopped_build_with_nothing():
    forecast = firmware(900, "a")
    forecast = replace(forecast, components=tuple(replace(r, source="forecast") for r in forecast.components))
    stopped = replace(STOPPED, setup=Setup(Target(), "a"), models=(ModelRow("net", 1, ()),))
    report = api.history(
        store(
            firmware(100, "a"), firmware(500, "b"), forecast, stopped, firmware(107, "a"), firmware(497, "b")
        )
    )
    assert steps(report)[2:] == [
        ("2.json", None, None),
        ("3.json", None, None),
        ("4.json", "0.json", 7),
        ("5.json", "1.json", -3),
    ]
    assert [build.name for build in report.builds] == ["a", "b"] and report.ok
    assert "FAILED (no link)" in render(report) and "1 report of a, forecasts" in render(report)


@pytest.mark.parametrize(
    ("reports", "status"),
    [
        ((STOPPED, firmware(1)), 0),
        ((firmware(1), STOPPED), 1),
        ((STOPPED, firmware(1, "a")), 1),
        ((firmware(1, "a", failures=("over",)), firmware(1, "b")), 1),
        ((firmware(1, failures=("over",)), Report(models=(ModelRow("net", 1, ()),))), 1),
    ],
)
def test_the_status_is_that_of_each_boards_newest_link(reports, status):
    assert main(["report", "--history", *map(str, store(*reports))]) == status


def test_the_first_release_is_counted_as_the_later_one_is():
    """Its heap takes whatever RAM is left, so its total never moves."""
    stored = read_report(STORED / "baselines" / "filling-heap.json")

    def with_samples(size, fills=""):
        report = link(
            ("application", "main.o", "main", "main.o", 1000, 0),
            ("application", "main.o", "samples", "main.o", 0, size),
            ("reserved", ".heap", "(.heap)", "", 0, 32768 - size),
        )
        own, heap = report.components
        heap = replace(heap, parts=(replace(heap.parts[0], name=f".heap{fills}", fills=fills),))
        needed = Total(1000, size) if fills else None
        return replace(report, components=(own, heap), regions=stored.regions, needed=needed)

    later = store(with_samples(1300, "RAM"), with_samples(1400))
    rows = api.history([STORED / "baselines" / "filling-heap.json", *later]).history
    assert [row.sram for row in rows[:2]] == [Reading(1000), Reading(1300, 300)]
    assert rows[2].sram.change == 100
    assert [row.components for row in rows[1:]] == [(Move("application", 0, n),) for n in (300, 100)]


@pytest.mark.parametrize(
    ("value", "message"),
    [("1", r"components\[1\].parts\[0\].contributors\[0\].flash"), (1 << 90, "a number is too large")],
)
def test_a_fault_deep_in_a_report_is_named(value, message):
    data = json.loads(render(firmware(1), "json"))
    data["components"][1]["parts"][0]["contributors"][0]["flash"] = value
    Path("bad.json").write_text(json.dumps(data))
    with pytest.raises(BudgetError, match=message):
        read_report("bad.json")
