"""`check --stamp`, and the rules that tell Make when to run a command again."""

import os
import shutil
import time
from pathlib import Path

import pytest

from budget import api
from tests.maps import kws_map
from tests.projects import run
from tests.support import needs_programs

CHECK = "check app.map --stamp passed"
CONFIG = "limits: {total: {flash: 900K}}\n"


@pytest.fixture(autouse=True)
def link(budget):
    kws_map()


def listed(rule="passed.d"):
    return {line.removesuffix(":") for line in Path(rule).read_text().splitlines() if line.endswith(":")}


def test_only_a_pass_leaves_the_stamp(budget):
    for config, status in ((CONFIG, 0), (CONFIG.replace("900K", "1"), 1), (CONFIG, 0), ("limtis:", 2)):
        assert budget(CHECK, config=config).status == status
        assert Path("passed").exists() == (status == 0)


def test_a_report_that_cannot_be_written_leaves_none(budget):
    Path("report.json").mkdir()
    assert budget(f"{CHECK} --format json=report.json", config=CONFIG).status == 2
    assert not Path("passed").exists()


def test_the_rule_lists_all_that_was_read_and_each_report(budget):
    budget("check app.map --format json=main.json", config=CONFIG)
    assert budget(f"{CHECK} --baseline main.json --format html=report.html").status == 0
    assert {"app.map", "budget.yaml", "main.json", "report.html"} <= listed()
    assert "/limits/size.py" in Path("passed.d").read_text()
    assert not {"passed", "passed.d"} & listed()


def test_an_edit_during_the_check_is_not_taken_as_checked(budget, monkeypatch):
    check = api.check

    def edited_meanwhile(*arguments, **keywords):
        report = check(*arguments, **keywords)
        os.utime("budget.yaml", (time.time(),) * 2)
        return report

    monkeypatch.setattr("budget.api.check", edited_meanwhile, raising=False)
    assert budget(CHECK, config=CONFIG).status == 0
    assert not Path("passed").exists()


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt.d"])
def test_it_replaces_no_other_file(budget, name):
    Path(name).write_text("mine")
    result = budget("check app.map --stamp notes.txt", config=CONFIG)
    assert result.status == 2 and "Choose another for --stamp" in result.err
    assert Path(name).read_text() == "mine"


def test_a_path_that_no_rule_can_hold_is_refused_before_anything_is_written(budget):
    Path("v1;final").mkdir()
    result = budget("generate --out gen --depfile gen.d", shutil.copy("kws.tflite", "v1;final"))
    assert result.status == 2 and "v1;final" in result.err and "';'" in result.err
    assert not Path("gen").exists()


@needs_programs("make")
@pytest.mark.parametrize("folder", ["lr=0.1", "a%b", "v[1]", "$x #1, größe (copy)", "a:b", "what?"])
def test_make_follows_a_file_in_any_other_folder(budget, folder):
    for name in (folder, "v1", "whats"):  # the others are what a pattern would find
        Path(name).mkdir()
        shutil.copy("kws.tflite", name)
    model = Path(folder, "kws.tflite")
    assert budget("generate --out gen --depfile gen.d", model).status == 0
    Path("Makefile").write_text("all: ; @:\ngen.d: ; @echo again\ninclude gen.d\n")
    assert run("make", "-s").stdout == ""
    os.utime(model, (time.time() + 1,) * 2)
    assert "again" in run("make", "-s").stdout
    model.unlink()
    done = run("make", "-s")
    assert "again" in done.stdout and done.returncode == 0
