"""A report.json as the first release wrote it. Users keep these as baselines, so never write it anew."""

import json
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.report import FORMATS, read_report, render

STORED = Path(__file__).with_name("report_schema_1.json")


def holds(new, old):
    """Whether `new` has all that `old` has. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_every_key_keeps_its_name_and_its_value():
    assert holds(json.loads(render(read_report(STORED), "json")), json.loads(STORED.read_text()))


@pytest.mark.parametrize("format", FORMATS)
def test_it_is_shown_in_every_format(format):
    assert "total SRAM growth is 256 B over its limit" in render(read_report(STORED), format)


def test_it_serves_as_a_baseline():
    report = api.diff(load_config(None, Overrides(growth=("total.flash=0",))), STORED, STORED)
    assert [verdict.ok for verdict in report.limits] == [True]
    assert report.change.total.sram.old == json.loads(STORED.read_text())["total"]["sram"]


def test_it_is_read_as_windows_powershell_redirects_it(tmp_path):
    (tmp_path / "baseline").write_text(STORED.read_text(), encoding="utf-16", newline="\r\n")
    assert api.diff(load_config(None), tmp_path / "baseline", STORED).change.total.status == "same"
