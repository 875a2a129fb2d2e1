"""Which symbols count as the same from one build to the next."""

from msgspec.structs import replace

from budget.records.link import ComponentRow
from budget.records.models import ModelRow
from budget.report import Report
from budget.report.changes import compare
from tests.reports import link
from tests.support import needs_cross_compiler

MAIN = ("application", "main.o", "main", "main.o", 100, 0)


def symbols(old, new):
    change = compare(link(MAIN, *old), link(MAIN, *new), "old")
    return [(row.symbol, row.object, row.status, row.flash.change) for row in change.symbols]


def function(name, file, size, component="application"):
    return component, file, name, file, size, 0


def test_what_grew_appeared_and_went_is_ordered_by_size():
    old = [function("grows", "a.o", 10), function("goes", "a.o", 50), function("stays", "a.o", 9)]
    new = [function("grows", "a.o", 30), function("comes", "b.o", 70), function("stays", "a.o", 9)]
    assert symbols(old, new) == [
        ("comes", "b.o", "added", 70),
        ("goes", "a.o", "removed", -50),
        ("grows", "a.o", "changed", 20),
    ]


def test_statics_of_one_name_are_told_apart():
    old = [function("init", "a.o", 10), function("init", "b.o", 20)]
    new = [function("init", "a.o", 20), function("init", "b.o", 10)]
    assert symbols(old, new) == [("init", "a.o", "changed", 10), ("init", "b.o", "changed", -10)]


def test_a_renamed_file_or_a_renumbered_static_is_no_change():
    old = [function("f", "a.o", 10), function("g", "a.o", 10), function("table.12", "c.o", 8)]
    new = [function("f", "b.o", 10), function("g", "b.o", 14), function("table.13", "c.o", 8)]
    assert symbols(old, new) == [("g", "b.o", "changed", 4)]


@needs_cross_compiler
def test_a_baseline_from_a_machine_with_no_demangler_matches():
    assert symbols([function("_Z1fi", "a.o", 10)], [function("f(int)", "a.o", 12)]) == [
        ("f(int)", "a.o", "changed", 2)
    ]


def test_bytes_with_no_symbols_are_still_accounted_for():
    forecast = ComponentRow("kernels", 500, 0, 0, "forecast")
    old = link(MAIN)
    new = replace(old, components=(*old.components, forecast), total=replace(old.total, flash=600))
    assert [(row.symbol, row.flash.change) for row in compare(old, new, "").symbols] == [("(kernels)", 500)]


def test_several_models_are_matched_by_name():
    old = Report(models=(ModelRow("a", 10, ("ADD",)), ModelRow("b", 20, ("MUL",))))
    new = Report(models=(ModelRow("c", 5, ("SUB",)), ModelRow("a", 10, ("RELU",))))
    assert [
        (m.name, m.status, m.bytes.change, m.added_ops, m.removed_ops) for m in compare(old, new, "").models
    ] == [
        ("c", "added", 5, ("SUB",), ()),
        ("a", "changed", 0, ("RELU",), ("ADD",)),
        ("b", "removed", -20, (), ("MUL",)),
    ]
