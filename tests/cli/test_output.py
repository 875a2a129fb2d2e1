"""Several formats in one run, stored reports, `budget why`, and colour."""

import csv
import io
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from budget.cli import main
from budget.report import FORMATS, read_report, render
from tests.libraries import build_library, link, uses
from tests.maps import kws_map
from tests.support import needs_cross_compiler

EVERY_FORMAT = " ".join(f"--format {name}=out/report{suffix}" for name, suffix in FORMATS.items())


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """The map of a real link, with its cross references, that uses SOFTMAX and snprintf."""
    folder = tmp_path_factory.mktemp("link")
    body = uses("SOFTMAX") + 'sink = snprintf((char*)sink, 9, "%d", sink);'
    declarations = 'extern "C" { int snprintf(char*, unsigned, const char*, ...); char end; }'
    return link(folder, body, build_library(folder), "-Wl,--cref", declarations=declarations)


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("arena kws.tflite", "SOFTMAX"),
        ("generate kws.tflite --out gen", "kws_resolver.h"),
        ("check --no-run --accept model-not-listed --baseline old.map new.map", "SOFTMAX"),
        ("diff old.map new.map", "_vfprintf_r"),
        pytest.param("why SOFTMAX", "Register_SOFTMAX", marks=needs_cross_compiler),
        ("shrink kws.tflite --out small.tflite", "small.tflite"),
        ("boards", "nrf52840"),
    ],
    ids=lambda value: value.split()[0],
)
def test_every_command_writes_every_format(budget, request, line, word):
    kws_map("old.map")
    kws_map("new.map", printf=6000)
    command, _, rest = line.partition(" ")
    paths = [request.getfixturevalue("linked")] if command == "why" else []
    result = budget(f"{command} {EVERY_FORMAT} {rest}", *paths)
    assert (result.status, result.err) == (0, "")
    stored = read_report("out/report.json")
    written = {
        name: Path(f"out/report{suffix}").read_text(encoding="utf-8") for name, suffix in FORMATS.items()
    }
    assert written == {name: render(stored, name) for name in FORMATS}
    assert result.out == written["text"]
    assert written.pop("github").startswith("::notice ")
    assert [name for name, text in written.items() if word not in text] == []
    assert ElementTree.fromstring(written["junit"]).get("failures") == "0"
    assert len({len(row) for row in csv.reader(io.StringIO(written["csv"]))}) == 1


def test_files_are_written_when_the_check_fails(budget):
    result = budget(
        "arena kws.tflite --limit arena.sram=1K --format text --format github --format json=r.json"
    )
    assert (result.status, result.err) == (1, "")
    assert "\nFAILED: arena SRAM" in result.out and "\n::error " in result.out
    assert json.loads(Path("r.json").read_text())["ok"] is False


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--format json --format html", "cannot share stdout"),
        ("--format json=a --format html=a", "already uses"),
        ("--format json=./kws.tflite", "already uses"),
        ("--format html=", "names no file"),
        ("--format json=a --format mardown=b", "Did you mean 'markdown'?"),
        ("--format json=a --format html=.", "not a regular file"),
    ],
)
def test_a_mistake_in_the_formats_writes_nothing(budget, flags, fault):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = budget(f"arena kws.tflite {flags}")
    assert (result.status, result.out) == (2, "") and fault in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_boards_combine_into_one_table(budget):
    config = "limits:\n  total: {flash: 10%, sram: 64K}\n"
    for board, flash in (("stm32f411", 2**19), ("stm32f407", 2**20)):
        budget(
            f"check --no-run --accept model-not-listed --board {board} --format json={board}.json",
            kws_map(flash=flash),
            config=config,
        )
    result = budget(f"report stm32f411.json stm32f407.json {EVERY_FORMAT}")
    rows = [line.split() for line in result.out.splitlines()[2:4]]
    assert rows == [
        ["stm32f411", "65,144", "25,088", "total", "Flash", "-12,716", "FAILED"],
        ["stm32f407", "65,144", "25,088", "total", "Flash", "39,713", "ok"],
    ]
    assert result.status == 1 and "FAILED: stm32f411: total Flash is 12,716 B over" in result.out
    suites = ElementTree.parse("out/report.xml").getroot()
    assert {it.get("name"): it.get("failures") for it in suites} == {
        "budget.stm32f411": "1",
        "budget.stm32f407": "0",
    }
    assert Path("out/report.github.txt").read_text().startswith("::error file=budget.yaml,line=2,")
    assert budget("report out/report.json").out == result.out
    assert budget("report stm32f407.json").status == 0


@needs_cross_compiler
def test_why_prints_the_chain_from_the_application_down(budget, linked):
    lines = budget("why expf", linked).out.splitlines()
    steps = [line for line in lines if line.startswith("  ")]
    assert lines[0].startswith("expf (") and steps[0].endswith(".o")
    assert all(step.startswith("  -> needs ") for step in steps[1:])
    assert "Register_SOFTMAX" in steps[1] and "expf" in steps[-1]
    variants = budget("why printf", linked).out
    assert variants.startswith("printf itself is not linked") and "snprintf" in variants
    assert budget("why no_such_thing", linked).status == 2


@pytest.mark.parametrize(
    ("is_terminal", "variables", "is_coloured"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": ""}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {}, False),
    ],
)
def test_only_a_terminal_gets_colour(budget, monkeypatch, is_terminal, variables, is_coloured):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in ({"TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stdout", stream)
    assert main(["arena", "kws.tflite", "--limit", "arena.sram=1K", "--format", "text=log.txt"]) == 1
    assert ("\x1b[" in stream.getvalue()) is is_coloured
    assert "\x1b" not in Path("log.txt").read_text()
