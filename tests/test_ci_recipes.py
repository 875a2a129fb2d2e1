"""The recipes in docs/ci.md: linted, and run on a repository whose last commit grew the firmware."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.projects import LINKER_SCRIPT, Project, run
from tests.support import ROOT, needs_cross_compiler

GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
MAKEFILE = """\
all:
\tmkdir -p build/$(BOARD)
\tarm-none-eabi-gcc -nostdlib -fdata-sections -T link.ld main.c -o build/$(BOARD)/firmware.elf \
-Wl,-Map=build/$(BOARD)/firmware.map
"""
FAILURE = "total SRAM growth is 256 B over its limit"

needs_shell_tools = pytest.mark.skipif(
    not all(map(shutil.which, ("bash", "git", "make"))), reason="bash, git or make is not on PATH"
)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflow_passes_actionlint(tmp_path):
    (tmp_path / "budget.yml").write_text(GITHUB)
    done = run("actionlint", "budget.yml", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.fixture
def repository(tmp_path):
    project = Project(tmp_path / "firmware")
    project.write("link.ld", LINKER_SCRIPT)
    project.write("budget.yaml", "growth: {total: {sram: 256}}\n")
    (project / "Makefile").write_text(MAKEFILE)
    for size in (1024, 1536):
        project.write("main.c", f"char packets[{size}]; int main(void) {{ return 0; }}")
        commit = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -m change"
        assert shell(project, f"git init && git add . && {commit}").returncode == 0
    return project


def shell(project, script, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # A hook or a CI job that runs these tests sets variables which name its own repository.
    script = f'unset "${{!GIT_@}}" "${{!CI_MERGE_@}}"\n{script}'
    return run("bash", "-e", "-c", script, cwd=project.folder, PATH=path, BOARD="stm32f411", **variables)


@needs_cross_compiler
@needs_shell_tools
def test_the_github_steps_annotate_the_growth(repository, tmp_path):
    jobs = yaml.safe_load(GITHUB)["jobs"].values()
    steps = {step["name"]: step["run"] for job in jobs for step in job["steps"] if "run" in step}
    summary, exported = tmp_path / "summary.md", tmp_path / "variables"
    files = {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_ENV": str(exported), "GITHUB_WORKSPACE": ""}
    for name in ("Build the baseline", "Build"):
        assert shell(repository, steps[name], **files).returncode == 0
    variables = dict(line.split("=") for line in exported.read_text().splitlines())
    check = shell(repository, steps["Check"], **files, **variables)
    assert check.returncode == 1 and "::error file=budget.yaml,line=1," in check.stdout
    assert FAILURE in summary.read_text()
    summary.unlink()
    assert shell(repository, steps["Combine"], **files).returncode == 1 and FAILURE in summary.read_text()

    without_baseline = shell(repository, steps["Check"], **files, BASELINE="")
    assert without_baseline.returncode == 0 and "::warning " in without_baseline.stdout


@needs_cross_compiler
@needs_shell_tools
def test_the_gitlab_script_writes_the_failing_test(repository):
    job = yaml.safe_load(GITLAB)["budget"]
    assert shell(repository, "\n".join(job["script"])).returncode == 1
    (results,) = repository.folder.glob(job["artifacts"]["reports"]["junit"])
    assert f'<failure message="{FAILURE}' in results.read_text()
