"""What `generate` does with the files that are in its folder already."""

import shutil
from pathlib import Path

import pytest

from tests.projects import retrained
from tests.support import needs_links

ONE = "kernels: cmsis-nn\nmodels: {kws: kws.tflite}\n"
TWO = "kernels: cmsis-nn\nmodels: {a: kws.tflite, b: kws.tflite}\n"


def texts(folder="gen"):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def retired():
    return {name for name, text in texts().items() if "settings no longer make" in text}


@pytest.mark.parametrize("flags", ["", "--only model", "--only resolver"])
def test_every_kind_that_is_there_is_renewed(budget, flags):
    budget("generate --out gen --startup", config=ONE + "specialise: shapes")
    before = texts()
    retrained(Path("kws.tflite"))
    checked = budget(f"generate --out gen --check {flags}")
    assert checked.status == 1 and "kws_startup.h is stale" in checked.out and texts() == before
    assert budget(f"generate --out gen {flags}").status == 0
    budget("generate --out fresh --startup")
    assert texts() == texts("fresh") != before


def test_no_kind_is_added_that_was_not_asked_for(budget):
    budget("generate --out gen --startup", config=TWO)
    for name in ("b_startup.h", "b_model.cc"):
        Path("gen", name).unlink()
    before = texts()
    assert budget("generate --out gen --only arena").status == 0
    assert texts() == before


def test_the_files_of_a_model_that_is_gone_are_retired_and_can_come_back(budget):
    budget("generate --out gen --startup", config=TWO)
    before = texts()
    assert budget("generate --out gen --check", config=TWO.replace(", b: kws.tflite", "")).status == 1
    assert "b_model.h can no longer be made" in budget("generate --out gen").out
    assert retired() == {name for name in before if name.startswith("b_")}
    assert "#error" in texts()["b_model.h"] and "#" not in texts()["b_model.cc"]
    again = budget("generate --out gen --check")
    assert again.status == 0 and "b_model" not in again.out
    budget("generate --out gen --only arena", config=TWO)
    assert texts() == before


def test_what_a_group_replaces_is_retired(budget):
    budget("generate --out gen --startup", config=TWO)
    done = budget("generate --out gen", config=TWO + "groups: {both: {models: [a, b], share: [arena]}}")
    assert done.status == 0 and "shares an allocator" in done.out
    assert retired() == {"a_arena.h", "b_arena.h", "a_startup.h", "b_startup.h"}


def test_an_arena_that_cannot_be_sized_any_more_is_retired(budget):
    budget("generate kws.tflite --out gen")
    assert budget("generate kws.tflite --out gen --only model --kernels vendor").status == 0
    assert retired() == {"kws_arena.h"}


def test_routines_trap_nothing_once_the_setting_is_off(budget):
    budget("generate --out gen", config=ONE + "specialise: shapes")
    assert "__wrap_arm" in texts()["budget_routines.cc"]
    budget("generate --out gen --depfile gen.d", config=ONE)
    assert "arm_" not in texts()["budget_routines.cc"] + texts()["budget_routines.rsp"]
    assert "budget_routines" not in Path("gen.d").read_text()


def test_models_that_are_named_one_by_one_share_a_folder(budget):
    budget("generate kws.tflite --name a --out gen")
    before = texts()
    assert budget("generate kws.tflite --name b --out gen").status == 0
    assert before.items() < texts().items()


@needs_links
def test_the_users_files_are_left_alone(budget):
    budget("generate kws.tflite --name old --out elsewhere")
    Path("gen").mkdir()
    for name in ("kws_startup.h", "other_model.cc", "budget_routines.cc"):
        Path("gen", name).write_text("// mine\n")
    shutil.copy("elsewhere/old_arena.h", "gen/copy_arena.h")
    Path("gen/old_resolver.h").symlink_to("../elsewhere/old_resolver.h")
    for name in ("old_model.h", "old_model.cc"):
        shutil.copy(f"elsewhere/{name}", "gen")
    before = texts()
    assert budget("generate --out gen", config="models: {kws: gen/old_model.cc}").status == 0
    assert before.items() < texts().items()
