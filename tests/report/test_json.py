import json

import pytest

from budget.errors import BudgetError
from budget.report import Report, read_report, render

# Only the keys that the first release promised. Every later one must read this.
FIRST_RELEASE = {
    "schema": 1,
    "ok": False,
    "models": [
        {
            "name": "kws",
            "bytes": 53936,
            "ops": ["CONV_2D"],
            "arena": {"head": 16, "tail": 8, "used": 24, "minimum": 32, "size": 48, "source": "computed"},
        }
    ],
    "regions": [{"name": "FLASH", "origin": 0, "length": 99, "used": 9, "occupied": 9, "memory": "flash"}],
    "total": {"flash": 9, "sram": 0},
    "components": [
        {
            "name": "kernels",
            "flash": 9,
            "sram": 0,
            "arena_share": 5800,
            "source": "map",
            "parts": [{"name": "a\x1b[2J\nb", "flash": 9, "sram": 0, "contributors": []}],
        }
    ],
    "limits": [{"name": "kernels", "memory": "flash", "limit": 8, "used": 9, "ok": False}],
    "failures": ["kernels Flash is 1 B over"],
}


@pytest.fixture
def stored(tmp_path):
    def stored(content):
        path = tmp_path / "report.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return read_report(path)

    return stored


def test_an_old_report_is_read_and_a_later_key_is_ignored(stored):
    report = stored(FIRST_RELEASE | {"later": [1]})
    assert (report.ok, report.models[0].arena.minimum, report.limits[0].used) == (False, 32, 9)
    assert stored(render(report, "json")) == report


def test_names_cannot_steer_a_terminal(stored):
    text = render(stored(FIRST_RELEASE))
    assert "a\\x1b[2J\\nb" in text and "\x1b" not in text
    assert text.endswith("FAILED: kernels Flash is 1 B over\n")


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (json.dumps(FIRST_RELEASE)[:99], "not valid JSON"),
        ([], "not a report"),
        (FIRST_RELEASE | {"schema": 2}, "Upgrade"),
        (FIRST_RELEASE | {"total": {"flash": 1}}, "missing required field `sram`.*total"),
        (FIRST_RELEASE | {"total": {"flash": "1", "sram": 0}}, "Expected `int`.*total.flash"),
        (FIRST_RELEASE | {"failures": []}, "disagrees"),
    ],
    ids=range(6),
)
def test_a_damaged_report_is_refused(stored, content, fault):
    with pytest.raises(BudgetError, match=fault):
        stored(content)


def test_a_name_that_is_no_unicode_is_written_as_ascii_and_read_back(stored):
    text = render(Report(notes=("caf\udce9.map", "caf\u00e9 \U0001f600 \\udce9")), "json")
    assert text.isascii() and stored(text).notes == ("caf\ufffd.map", "caf\u00e9 \U0001f600 \\udce9")
