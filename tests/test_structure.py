"""Rules for the package's own shape, beyond the layers that lint-imports holds it to."""

import ast
import re
from graphlib import TopologicalSorter
from importlib import import_module

import grimp

from budget.linkmap.linkers import LINKERS
from budget.records.kinds import FAILED, KINDS, UNVERIFIED
from budget.target import KERNEL_SETS
from scripts.write_lists import current_texts
from tests.support import ROOT

TREES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text()) for path in ROOT.glob("budget/**/*.py")
}


def comparing(names):
    """The files in which one of these names is part of a comparison or a pattern."""
    return {
        file
        for file, tree in TREES.items()
        for test in ast.walk(tree)
        if isinstance(test, ast.Compare | ast.MatchValue)
        if any(isinstance(node, ast.Constant) and node.value in names for node in ast.walk(test))
    }


def test_only_the_target_and_the_back_ends_know_a_kernel_set_by_name():
    assert "budget/target.py" in comparing({"plain"})
    assert [file for file in comparing(set(KERNEL_SETS)) if not re.search("target.py|backends/", file)] == []


def test_only_the_linkers_know_a_linker_by_name():
    names = {import_module(f"budget.linkmap.linkers.{name}").LINKER.name for name in LINKERS}
    assert [file for file in comparing(names) if "linkers/" not in file] == []


def test_imports_form_no_cycle():
    graph = grimp.build_graph("budget", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(TREES)


def test_the_code_makes_the_kinds_of_the_table_and_no_others():
    calls = [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for record, outcome in (("Failure", FAILED), ("Unverified", UNVERIFIED)):
        firsts = (call.args[0] for call in calls if getattr(call.func, "id", "") == record)
        made = {first.value for first in firsts if isinstance(first, ast.Constant)}
        assert made == {kind.name for kind in KINDS.values() if kind.outcome == outcome}


def test_the_schema_and_the_manual_have_the_current_lists():
    stale = [path.name for path, text in current_texts().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python -m scripts.write_lists"


def test_no_optional_group_is_possessive():
    """Before Python 3.11.5, as on Debian 12, such a group swallows the text of a match that fails halfway."""
    assert [file for file in TREES if ")?+" in (ROOT / file).read_text()] == []
