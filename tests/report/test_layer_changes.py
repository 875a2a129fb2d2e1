"""Matching the layers of two versions of a model."""

from budget.records.layers import LayerRow
from budget.records.models import ModelRow
from budget.report import Report, render
from budget.report.changes import compare
from budget.report.layer_changes import layer_changes


def layers(text, scope="net"):
    """A chain, as "CONV:8 POOL:8". The number is the layer's channels. Its name has its position."""
    rows, before = [], 1
    for index, word in enumerate(text.split()):
        op, width = word.split(":")
        flash, shapes = before * int(width) * (op == "CONV"), ((str(before),), (width,))
        rows.append(LayerRow(0, index, op, flash, f"{scope}_{index}", *shapes))
        before = int(width)
    return tuple(rows)


def changes(old, new):
    found = layer_changes(layers(old), layers(new, "again"))
    return [(each.title, each.status, each.flash.change, each.old_node) for each in found]


def test_new_names_are_no_change():
    assert changes("CONV:8 POOL:8", "CONV:8 POOL:8") == []


def test_a_wider_model_keeps_its_layers_in_their_places():
    assert changes("CONV:8 CONV:16 CONV:32", "CONV:16 CONV:32 CONV:64") == [
        ("2 CONV", "changed", 1536, None),
        ("1 CONV", "changed", 384, None),
        ("0 CONV", "changed", 8, None),
    ]


def test_an_inserted_layer_does_not_disturb_those_after_it():
    old, new = "CONV:8 CONV:16 POOL:16 CONV:4", "CONV:8 CONV:8 CONV:16 POOL:16 CONV:10"
    assert changes(old, new) == [("4 CONV", "changed", 96, 3), ("1 CONV", "added", 64, None)]
    assert changes(new, old) == [("3 CONV", "changed", -96, 4), ("1 CONV", "removed", -64, None)]


def test_a_layer_that_only_moved_is_no_change():
    assert changes("CONV:8 POOL:8 RELU:8 CONV:8", "CONV:8 RELU:8 POOL:8 CONV:8") == []


def test_models_that_are_too_long_to_align_are_still_matched():
    old = "CONV:8 POOL:8 " * 600
    assert changes(f"{old} CONV:2", f"RELU:1 {old} CONV:4") == [
        ("1201 CONV", "changed", 16, 1200),
        ("0 RELU", "added", 0, None),
    ]


def test_a_diff_shows_the_layers_unless_a_report_lacks_them():
    def report(rows):
        return Report(models=(ModelRow("net", 1000, ("CONV",), layers=rows),))

    old, new = report(layers("CONV:8")), report(layers("CONV:24"))
    text = render(Report(change=compare(old, new, "old")), "text")
    assert "0 CONV +16 1 -> 24 1 -> 8" in " ".join(text.split())
    assert compare(report(None), new, "old").models[0].layers is None
