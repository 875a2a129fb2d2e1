"""The recipes in docs/ci.md: linted, and run on a repository whose last commit grew the firmware."""

import json
import os
import re
import shutil
import sys
import textwrap

import pytest
import yaml

from tests.examples.builds import SEARCH_PATH
from tests.projects import ENVIRONMENT, LINKER_SCRIPT, Project, run
from tests.support import ROOT, needs_cross_compiler, needs_programs

PAGE = (ROOT / "docs" / "ci.md").read_text()
GATE, WITH_MAKE, *APPENDED, GITLAB, GITLAB_WITH_MAKE = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
(NEW_BRANCH,) = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
(ARGUMENTS,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
GITHUB = {
    "scons": GATE + textwrap.indent("".join(APPENDED), " " * 6),
    "make": GATE.partition("      - name: Baseline")[0]
    + textwrap.indent(WITH_MAKE + "".join(APPENDED), " " * 6),
}
SCONSTRUCT = ENVIRONMENT + ARGUMENTS + 'env.BudgetedProgram("build/firmware", ["main.c"])\n'
MAKEFILE = """\
all:
\tmkdir -p build
\tarm-none-eabi-gcc -nostdlib -fdata-sections -T link.ld main.c -o build/firmware.elf \
-Wl,-Map=build/firmware.map
"""
# `gh api`, for the three calls that the recipe makes. Each comment is a page of its own.
GH = """\
import json, pathlib, subprocess, sys
store, words = pathlib.Path("comments.json"), sys.argv[1:]
comments = json.loads(store.read_text())
match words:
    case ["api", "--paginate", "repos/team/firmware/issues/7/comments", "--jq", query]:
        subprocess.run(["jq", query], input="".join(json.dumps([c]) for c in comments), text=True, check=True)
    case ["api", "-X", "PATCH", path, "-F", "body=@comment.md"]:
        (comment,) = (c for c in comments if path == f"repos/team/firmware/issues/comments/{c['id']}")
        comment["body"] = open("comment.md").read()
    case ["api", "repos/team/firmware/issues/7/comments", "-F", "body=@comment.md"]:
        user = {"login": "github-actions[bot]"}
        comments.insert(1, {"id": 10 + len(comments), "user": user, "body": open("comment.md").read()})
    case _:
        sys.exit(f"unexpected: {words}")
store.write_text(json.dumps(comments))
"""
FAILURE = "total SRAM growth is 256 B over its limit"
AUTHOR = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "t",
    "GIT_COMMITTER_NAME": "t",
    "EMAIL": "t@localhost",
}

needs_shell_tools = needs_programs("bash", "git", "make")
each_build = pytest.mark.parametrize("build", GITHUB)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@each_build
def test_the_workflow_passes_actionlint(tmp_path, build):
    (tmp_path / "budget.yml").write_text(GITHUB[build])
    done = run("actionlint", "budget.yml", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_package_is_not_installed_by_its_bare_name():
    assert re.findall(r"pipx? install (.*)", PAGE) == ["'tflm-budget @ git+URL'"] * 2


@pytest.fixture
def repository(tmp_path, monkeypatch):
    # A hook or a CI job that runs these tests sets variables which name its own repository.
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITHUB_", "CI_MERGE_"))]:
        monkeypatch.delenv(name)
    project = Project(tmp_path / "firmware")
    project.write("link.ld", LINKER_SCRIPT)
    project.write("budget.yaml", "growth: {total: {sram: 256}}\n")
    (project / "Makefile").write_text(MAKEFILE)
    project.write("SConstruct", SCONSTRUCT)
    for size in (1024, 1536):
        resize(project, size)
        assert shell(project, "git init -b main && git add . && git commit -m change").returncode == 0
    return project


def resize(project, size):
    project.write("main.c", f"char packets[{size}]; int main(void) {{ return 0; }}")


def shell(project, script, *flags, **variables):
    path = os.pathsep.join([str(project / "bin"), SEARCH_PATH])
    return run("bash", "-e", *flags, "-c", script, cwd=project.folder, PATH=path, **AUTHOR, **variables)


def step(project, name, number=1, build="scons"):
    """Run a step as GitHub does: with a summary of its own."""
    summary = project / "summary.md"
    summary.write_text("")
    own = {"STEP_SUMMARY": summary, "SHA": f"c{number}".ljust(40, "0"), "RUN_NUMBER": number}
    variables = {f"GITHUB_{key}": str(value) for key, value in own.items()}
    (found,) = (s for s in yaml.safe_load(GITHUB[build])["jobs"]["budget"]["steps"] if s.get("name") == name)
    flags = ["-o", "pipefail"] * (found.get("shell") == "bash")
    done = shell(project, found["run"], *flags, GITHUB_REPOSITORY="team/firmware", PR="7", **variables)
    return done.returncode, done.stdout, summary.read_text()


@needs_cross_compiler
@needs_shell_tools
@each_build
def test_the_github_steps_annotate_the_growth_and_an_overflow(repository, build):
    def run_step(name):
        return step(repository, name, build=build)

    assert run_step("Baseline")[0] == 0
    assert bool(run_step("Build")[0]) == (build == "scons")  # which has the gate in it
    status, log, summary = run_step("Check")
    assert status == 1 and "::error file=budget.yaml,line=1," in log and FAILURE in summary

    resize(repository, 1 << 24)
    assert run_step("Build")[0] != 0
    status, _, summary = run_step("Check")
    assert status == 1 and "over its size" in summary


@needs_cross_compiler
@needs_shell_tools
@each_build
def test_the_job_fails_if_the_parent_does_not_build(repository, build):
    repository.write("main.c", "#error unfinished")
    assert shell(repository, "git commit -am break && git revert --no-edit HEAD").returncode == 0
    baseline, _, check = (step(repository, name, build=build)[0] for name in ("Baseline", "Build", "Check"))
    assert baseline and check


@needs_shell_tools
@needs_programs("jq")
def test_one_comment_is_made_and_then_replaced(repository):
    others = [
        {"id": 1, "user": {"login": "reviewer"}, "body": "<!-- budget -->\nA copy"},
        {"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Coverage"},
    ]
    repository.write("comments.json", json.dumps(others))
    repository.write("bin/gh", f"#!{sys.executable}\n{GH}")
    (repository / "bin/gh").chmod(0o755)
    for text in ("Within budget\n", "Failed\n", None):
        if text:
            repository.write("report.md", text)
        assert step(repository, "Comment")[0] == 0
        first, ours, last = repository.report("comments.json")
        assert [first, last] == others
        assert ours["body"].splitlines() == ["<!-- budget -->", (text or "The build left no report.").strip()]
        (repository / "report.md").unlink(missing_ok=True)


@needs_cross_compiler
@needs_shell_tools
def test_each_run_adds_its_report_to_the_history(repository, tmp_path):
    remote = "git init -b main --bare ../origin; git remote add origin ../origin; git push origin main"
    assert shell(repository, f"{remote}\n{NEW_BRANCH}").returncode == 0
    for number, size in ((9, 1024), (10, 1224)):
        clone = Project(tmp_path / str(number) / "firmware")
        assert (
            shell(
                repository, f"git clone --depth 2 {(tmp_path / 'origin').as_uri()} {clone.folder}"
            ).returncode
            == 0
        )
        resize(clone, size)
        results = [step(clone, name, number) for name in ("Baseline", "Build", "Check", "History")]
        assert [status for status, _, _ in results] == [0, 0, 0, 0]
    assert re.search(r"c100000 .* application \+200 .*\n.* c900000 ", results[-1][2])
    assert 'class="trend"' in (clone / "history.html").read_text()


@needs_cross_compiler
@needs_shell_tools
@pytest.mark.parametrize("changes", [{}, yaml.safe_load(GITLAB_WITH_MAKE)], ids=GITHUB)
def test_the_gitlab_script_writes_the_failing_test(repository, changes):
    job = yaml.safe_load(GITLAB)["budget"] | changes
    assert shell(repository, "\n".join(job["script"])).returncode == 1
    assert f'<failure message="{FAILURE}' in (repository / job["artifacts"]["reports"]["junit"]).read_text()
    resize(repository, 1024)
    assert shell(repository, "\n".join(job["script"])).returncode == 0
