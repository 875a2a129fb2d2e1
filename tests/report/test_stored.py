"""A report.json as the first release wrote it. Users keep these as baselines, so never write it anew."""

import contextlib
import json
import random
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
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


def test_an_edited_report_is_refused_or_shown_but_never_crashes(tmp_path):
    """Also stands for the words, such as another memory, that a later release may use."""

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    data, file, shown = json.loads(STORED.read_text()), tmp_path / "report.json", 0
    config = load_config(None, Overrides(growth=("total.flash=1%", "arena.sram=0", "regions.RAM=0")))
    chance = random.Random(1)
    # Rows repeat, so one place for each key is enough.
    for holder, key in {key: (holder, key) for holder, key in places(data)}.values():
        before = holder[key]
        holder[key] = chance.choice(
            {int: [0, -1, 10**400], str: ["", "later"], list: [[]]}.get(type(before), [None])
        )
        file.write_text(json.dumps(data))
        holder[key] = before
        with contextlib.suppress(BudgetError):
            for report in (read_report(file), api.combine([file, STORED]), api.diff(config, file, STORED)):
                for format in FORMATS:
                    shown += bool(render(report, format))
    assert shown > 500
