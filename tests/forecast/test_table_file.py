"""Stored tables: those of earlier releases, those that ship, and damaged ones."""

import json

import pytest

from budget.errors import BudgetError
from budget.forecast.shipped import FOLDER, file_name, shipped_table
from budget.forecast.table import by_component, fingerprint, op_of, total
from budget.forecast.table_file import read_table, table_text
from budget.tflm.ops import KERNELS

# As the first release wrote it. Never change it: users have such files.
VERSION_1 = """{
"format": "tflm-budget forecast table",
"version": 1,
"build": {"core": "cortex-m3", "kernels": "reference", "logging": true, "optimize": "size",
          "compiler": "GCC 12.2.1", "tflm": "v1", "c_library": "newlib-nano", "short_enums": true},
"registrations": ["RELU", "SOFTMAX", "SOFTMAX:INT8"],
"groups": [
["0",{"allocator":[800,0],"interpreter":[900,4]},[[3510742995,300,0]]],
["1",{"kernels":[10,0]},[]],
["3",{"kernels":[2000,0],"other":[2,0]},[]],
["6",{"kernels":[50,8]},[]]
]}
"""
BUILDS = [
    (core, kernels, logging, optimize)
    for core, optimize in (
        *((f"cortex-{core}", "default") for core in ("m0plus", "m4f", "m7", "m7dp", "m33")),
        ("cortex-m4f", "size"),
    )
    for kernels in ("reference", "cmsis-nn")
    for logging in (True, False)
]


def stored(tmp_path, data):
    (tmp_path / "table.json").write_text(data if isinstance(data, str) else json.dumps(data))
    return read_table(tmp_path / "table.json")


def test_version_1_stays_readable(tmp_path):
    table = stored(tmp_path, VERSION_1)
    assert total(table.charges(["RELU", "SOFTMAX"])) == (4062, 12)
    assert total(table.charges(["SOFTMAX:INT8"], routines={fingerprint("memcpy")})) == (1750, 12)
    assert total(table.charges(["SOFTMAX"], linked=["RELU"])) == (50, 8)
    assert stored(tmp_path, table_text(table)) == table


def test_what_a_later_release_adds_is_passed_over(tmp_path):
    data = json.loads(VERSION_1)
    data["more"] = data["build"]["more"] = 1
    data["groups"][1].append("more")
    assert stored(tmp_path, data) == stored(tmp_path, VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "Upgrade tflm-budget"),
        ("forecast table", "report", "not a forecast table"),
        ("]}", "", "not JSON"),
        ('"core": "cortex-m3",', "", "damaged.*build"),
        ('"logging": true', '"logging": "on"', "damaged.*build"),
        ('["RELU"', "[7", "damaged.*registrations"),
        ('["6"', '["8"', r"groups\[3\]"),
        ('["6"', '["-1"', r"groups\[3\]"),
        ("[10,0]", "[-10,0]", r"groups\[1\]"),
        ("[10,0]", "[10.5,0]", r"groups\[1\]"),
        ('"other"', '"arena"', r"groups\[2\]"),
        (",300,0]", ",300]", r"groups\[0\]"),
        ('["0"', '["1"', "lacks what every firmware links"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, old, new, message):
    with pytest.raises(BudgetError, match=message):
        stored(tmp_path, VERSION_1.replace(old, new))


def test_these_are_the_tables_that_ship():
    assert {path.name for path in FOLDER.iterdir()} == {file_name(*build) for build in BUILDS}


@pytest.mark.parametrize("build", BUILDS, ids=lambda build: file_name(*build))
def test_a_shipped_table_is_what_its_name_says(build):
    table = shipped_table(*build)
    assert (table.build.core, table.build.kernels, table.build.logging, table.build.optimize) == build
    assert set(shipped_table(*BUILDS[0]).registrations) <= set(table.registrations)
    assert {op_of(name) for name in table.registrations} <= set(KERNELS)
    assert ("CONV_2D:INT8" in table.registrations) == (table.build.kernels == "cmsis-nn")
    assert by_component(table.charges(()))["libraries"] > 0
