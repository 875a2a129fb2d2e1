"""No setting is dropped, no output replaces what the user needs, and no earlier pass stays."""

import json
import os
import sys
from pathlib import Path

import pytest

from budget import api
from tests.maps import kws_map
from tests.projects import run
from tests.support import needs_links

TIGHT = "limits: {total: {flash: 1K}}"


@pytest.fixture(autouse=True)
def linked(budget):
    kws_map()


def test_a_board_inherits_the_settings_of_its_base(budget):
    config = f"boards:\n  one: {{base: stm32f411, {TIGHT}}}\n  two: {{base: one}}\n"
    config += "  three: {base: two, limits: {total: {flash: 1M}}}\n"
    statuses = [budget(f"check app.map --board {name}", config=config).status for name in ("two", "three")]
    assert statuses == [1, 0]


def test_a_lone_board_is_used_and_one_of_several_is_asked_for(budget):
    config = f"boards:\n  one: {{base: stm32f411, {TIGHT}}}\n"
    assert budget("check app.map", config=config).status == 1
    result = budget("check app.map --strict", config=f"{config}  two: {{base: one}}\n")
    assert result.status == 1 and "[board-not-chosen]" in result.out


def test_budget_yml_is_read_unless_there_are_both(budget):
    Path("budget.yml").write_text(TIGHT)
    assert budget("check app.map").status == 1
    result = budget("check app.map", config=TIGHT)
    assert result.status == 2 and "both budget.yaml and budget.yml" in result.err


def test_settings_are_found_above_but_not_outside_the_repository(budget, monkeypatch):
    Path("budget.yaml").write_text(TIGHT)
    Path("build/debug").mkdir(parents=True)
    monkeypatch.chdir("build/debug")
    assert budget("check ../../app.map").status == 1
    Path("../.git").mkdir()
    assert budget("check ../../app.map").status == 0


def test_an_array_may_be_declared_under_a_condition(budget):
    data = ",".join(map(str, Path("kws.tflite").read_bytes()))
    heads = "#ifdef __GNUC__\nalignas(16) const char g[] =\n#else\nconst char g[] =\n#endif\n"
    Path("net.cc").write_text(f"{heads}{{{data}}};\n")
    models = [budget(f"arena {file} --format json").json["models"][0] for file in ("net.cc", "kws.tflite")]
    assert models[0]["bytes"] == models[1]["bytes"]


def test_init_lists_a_model_once_under_a_name_that_is_free(budget):
    data = Path("kws.tflite").rename("model.tflite").read_bytes()
    Path("model_data.cc").write_text(f"const char g_data[] = {{{','.join(map(str, data))}, 0}};\n")
    Path("app.map").unlink()
    assert budget("init --board stm32f411").status == 0
    assert [model["name"] for model in budget("arena --format json").json["models"]] == ["model_net"]


def test_an_oversized_file_is_refused_before_it_is_composed(budget, monkeypatch):
    monkeypatch.setattr("yaml.composer.Composer.compose_node", lambda *_: pytest.fail("it was composed"))
    result = budget("check app.map", config=f"accept: [{'a,' * 400_000}]")
    assert result.status == 2 and result.err.count("\n") == 1


@pytest.mark.parametrize(
    "victim", ["kws.tflite", "Makefile", "budget.yaml", "main.cc", pytest.param("link", marks=needs_links)]
)
@pytest.mark.parametrize("line", ["arena --format json=", "generate --out gen --depfile "])
def test_an_output_never_replaces_an_input_or_a_build_file(budget, victim, line):
    Path("budget.yaml").write_text("board: stm32f411\nmodels: {kws: kws.tflite}")
    Path("Makefile").write_text("all:\n")
    Path("main.cc").write_text("int main() {}\n")
    if victim == "link":
        Path("link").symlink_to("Makefile")
    before = Path(victim).read_bytes()
    assert budget(line + victim).status == 2
    assert Path(victim).read_bytes() == before and not Path("gen").exists()


@needs_links
def test_a_report_is_written_through_a_link(budget):
    Path("latest.json").symlink_to("stored.json")
    assert budget("check app.map --format json=latest.json").status == 0
    assert Path("latest.json").is_symlink() and json.loads(Path("stored.json").read_text())["ok"]


def test_a_report_goes_to_dev_stdout(budget):
    assert budget("check app.map --format json=/dev/stdout").json["ok"]


def test_a_step_summary_is_added_to(budget, monkeypatch):
    summary = Path("summary").absolute()
    summary.write_text("Tests passed.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    budget(f"check app.map --format markdown={summary}")
    once = summary.read_text()
    budget(f"check app.map --format markdown={summary}")
    assert once.startswith("Tests passed.\n") and summary.read_text() == once + once.partition("\n")[2]


@pytest.mark.parametrize(("room", "added"), [(200, "Budget check: unverified."), (5, "")])
def test_a_step_summary_stays_within_its_limit(budget, monkeypatch, room, added):
    summary = Path("summary").absolute()
    summary.write_text("x" * (2**20 - room))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    assert budget("check app.map --format", f"markdown={summary}").status == 0
    assert summary.stat().st_size <= 2**20 and added in summary.read_text()


@pytest.mark.parametrize("name", ["json", "junit", "html", "markdown", "csv", "text"])
def test_an_error_leaves_no_earlier_pass(budget, name):
    line = f"check app.map --limit total.flash=1M --format {name}=report.out"
    assert budget(line).status == 0
    Path("app.map").write_text("")
    assert budget(line).status == 2 and not Path("report.out").exists()


def test_an_error_leaves_a_file_that_is_no_report(budget):
    Path("notes.txt").write_text("mine")
    assert budget("check missing.map --format text=notes.txt").status == 2
    assert Path("notes.txt").read_text() == "mine"


def test_running_out_of_memory_is_one_line(budget, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(api, "check", exhausted)
    result = budget("check app.map")
    assert result.status == 2 and result.err.count("\n") == 1 and "memory" in result.err


@pytest.mark.skipif(os.name != "posix" or sys.platform == "darwin", reason="paths are always Unicode here")
def test_a_path_that_cannot_be_encoded_is_one_line():
    Path("budget.yaml").write_text("board: stm32f411\nmodels: {kws: 模型.tflite}", encoding="utf-8")
    done = run(sys.executable, "-m", "budget", "arena", LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0")
    assert done.returncode == 2 and done.stdout.count("\n") == 1 and "encoding" in done.stdout


def test_a_base_is_inherited_with_changes_that_stand_further_down(budget):
    config = f"boards:\n  mine: {{base: stm32f411}}\n  stm32f411: {{{TIGHT}}}\n"
    assert budget("check app.map --board mine", config=config).status == 1
