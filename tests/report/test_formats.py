"""Each format, read back by a parser of its own kind. Names must come out as they went in."""

import csv
import io
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from budget import api
from budget.records.limits import Verdict
from budget.records.report import BuildRow, Report
from budget.report import FORMATS, render
from budget.report.changes import compare
from tests.reports import AWKWARD, awkward, link

REPORT = awkward()
UNCHECKED = Verdict("total", "sram", 8, None, None, note="no baseline", growth=True)
PASSED = Verdict("total", "flash", 8, 8, True, 0)


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_holds_a_control_character(format):
    text = render(REPORT, format)
    assert text.endswith("\n") and not re.search(r"[\x00-\x09\x0b-\x1f]", text)


def test_colour_changes_nothing_else():
    coloured = render(REPORT, colour=True)
    assert "\x1b[1;31mOVER\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(REPORT)


def test_markdown_names_are_plain_text():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(REPORT, "markdown"))
    runs = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for run in runs for child in run}
    assert kinds <= {"text", "code_inline", "strong_open", "strong_close", "hardbreak"}
    texts = ["".join(child.content for child in run) for run in runs]
    for name in AWKWARD:
        assert f"Note: {name}" in texts
        assert f"\N{EM SPACE}{name}" in texts  # a cell of its own, so no bar has split it
        assert f"{name} in a.o" in texts
    # GitHub makes mentions, issue links, emoji and formulas of text, but not of code.
    outside_code = "".join(child.content for run in runs for child in run if child.type == "text")
    assert not re.search(r"[@#$]|:\w+:", outside_code)
    blocks = {token.content.strip() for token in tokens if token.type == "html_block"}
    assert all(re.fullmatch(r"</details>|<details><summary>[^<]*</summary>", block) for block in blocks)


def test_markdown_of_a_large_link_fits_a_pull_request():
    many = [("application", f"{n % 90}.o", f"function{n}" * 20, f"{n % 90}.o", n, 0) for n in range(5000)]
    report = link(*many, change=compare(link(many[0]), link(*many), "old.json"))
    assert len(render(report, "markdown")) < 10_000


@pytest.mark.parametrize(("failures", "notes"), [(1, 3000), (3000, 1), (40, 40)])
def test_markdown_fits_a_comment_however_much_there_is_to_say(failures, notes):
    def many(word, count):
        return tuple(f"{word} {n} {'模' * 1500}" for n in range(count))

    text = render(replace(REPORT, failures=many("fault", failures), notes=many("note", notes)), "markdown")
    assert 10_000 < len(text.encode()) <= 64_000 and "cut short" in text.splitlines()[-1]
    assert text.startswith("## Budget check failed\n\n- **FAILED:** fault 0 ") and "kernels Flash" in text
    assert text.count("<details>") == text.count("</details>") > 0
    shown, rest = text.count("**FAILED:** fault"), re.search(r"FAILED:\*\* and ([\d,]+) more", text)
    assert shown + (int(rest[1].replace(",", "")) if rest else 0) == failures


def test_junit_has_a_case_for_each_limit_and_loses_no_failure():
    report = replace(REPORT, limits=(*REPORT.limits, UNCHECKED, PASSED), failures=("stale", *REPORT.failures))
    (suite,) = root = ElementTree.fromstring(render(report, "junit").encode())
    cases = {case.get("name"): case for case in suite.iter("testcase")}
    assert {name: case[0].tag for name, case in cases.items()} == {
        "kernels Flash": "failure",
        "total SRAM growth": "skipped",
        "total Flash": "system-out",
        "other checks": "failure",
    }
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    assert cases["kernels Flash"][0].get("message") == REPORT.failures[0]
    assert AWKWARD[3] in cases["kernels Flash"][0].text.partition("\nWhy:\n")[2].partition("What to do:")[0]
    assert cases["other checks"][0].text == "stale"


def annotations(report):
    for line in render(report, "github").splitlines():
        level, pairs, message = re.fullmatch(r"::(\w+) ([^:]*)::(.*)", line).groups()
        properties = {key: unquote(value) for key, value in (pair.split("=") for pair in pairs.split(","))}
        yield level, properties.get("file"), properties.get("line"), unquote(message)


def test_github_marks_the_line_that_failed():
    report = replace(REPORT, limits=(*REPORT.limits, UNCHECKED, PASSED), failures=(*REPORT.failures, "a\nb"))
    assert list(annotations(report)) == [
        ("error", None, None, "a\\nb"),
        ("error", "a,b:c/budget.yaml", "7", render(REPORT).partition("FAILED: ")[2].rstrip()),
        ("warning", None, None, "total SRAM growth was NOT CHECKED (no baseline)."),
    ]


def over(count):
    return tuple(
        Verdict(f"c{n}", "flash", 10, 11 + n, False, -1 - n, file="budget.yaml", line=n + 1)
        for n in range(count)
    )


@pytest.mark.parametrize(
    ("count", "last"), [(10, "c0 Flash is 1 B over"), (11, "2 more errors"), (40, "31 more errors")]
)
def test_github_gets_ten_of_a_level_and_the_worst_first(count, last):
    found = list(annotations(Report(limits=(*over(count), UNCHECKED), warnings=over(30))))
    errors, warnings = ([each[3] for each in found if each[0] == level] for level in ("error", "warning"))
    assert len(errors) == len(warnings) == 10
    assert errors[0].startswith(f"c{count - 1} ") and errors[-1].startswith(last)
    assert "NOT CHECKED" in warnings[0] and warnings[-1].startswith("22 more warnings")


def test_no_board_takes_all_the_annotations():
    builds = BuildRow("a", False, limits=over(20)), BuildRow("b", False, limits=over(1))
    assert list(annotations(Report(builds=builds, failures=("both",))))[1][3].startswith("c0 ")


@pytest.mark.parametrize("is_combined", [False, True])
def test_a_warning_level_shows_everywhere_and_fails_nothing(is_combined, tmp_path):
    report = link(("kernels", "ADD", "Add", "add.o", 11, 0), limits=(PASSED,), warnings=over(1))
    if is_combined:
        (tmp_path / "a.json").write_text(render(report, "json"))
        report = api.combine([tmp_path / "a.json"])
    text = "c0 Flash is 1 B over its warning level (budget.yaml:1): 11 of 10 B."
    assert report.outcome == "passed"
    assert [each for each in annotations(report) if each[0] != "notice"] == [
        ("warning", "budget.yaml", "1", text)
    ]
    root = ElementTree.fromstring(render(report, "junit").encode())
    assert (root.get("failures"), root.get("skipped")) == ("0", "0")
    assert root.findtext(".//testcase[@name='c0 Flash warning level']/system-out") == f"WARNING: {text}"
    (row,) = (row for row in csv.DictReader(io.StringIO(render(report, "csv"))) if row["kind"] == "warning")
    assert (row["flash"], row["limit"], row["value"]) == ("11", "10", text)
    assert all(text in render(report, format) for format in ("text", "markdown", "html"))


def test_github_paths_start_at_the_top_of_the_checkout(tmp_path, monkeypatch):
    (tmp_path / "firmware").mkdir()
    monkeypatch.chdir(tmp_path / "firmware")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert next(annotations(REPORT))[1] == "firmware/a,b:c/budget.yaml"


def test_csv_sums_to_the_total_and_holds_no_formula():
    rows = list(csv.DictReader(io.StringIO(render(REPORT, "csv"))))

    def flash(kind):
        return sum(int(row["flash"]) for row in rows if row["kind"] == kind)

    for kind in ("total", "component", "part", "symbol"):
        assert flash(kind) == REPORT.total.flash
        assert flash(f"{kind} change") == REPORT.total.flash - 1
    names = [row["symbol"] for row in rows if row["kind"] == "symbol"]
    assert names == [f"'{name}" if name.startswith("=") else name for name in AWKWARD]
    risky = {cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))}
    assert risky == {"-1"}  # a number, which must stay one


def test_a_page_that_judges_nothing_does_not_look_like_a_pass():
    assert '<h1 class="plain">Budget report</h1>' in render(Report(), "html")
