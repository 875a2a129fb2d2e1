"""The manual's commands print what it shows, and its links lead somewhere."""

import os
import re
import subprocess

import pytest

from budget.config.overrides import SETTINGS
from tests.examples.builds import SEARCH_PATH
from tests.projects import Project, retrained, run
from tests.support import ROOT, needs_cross_compiler, needs_tflm

README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def transcript(page):
    """Each command, with the output that the page shows. A line of three dots stands for any lines."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page.read_text(), re.MULTILINE)


def test_ci_runs_the_first_two_commands_of_the_readme():
    commands = {command for command, _ in transcript(README)[:2]}
    assert len(commands) == 2 and commands <= set((ROOT / ".ci/run").read_text().splitlines())


def test_the_readme_has_the_same_two_commands_for_windows():
    (shown,) = re.findall(r"```bat\n(.*?)```", README.read_text(), re.DOTALL)
    posix = [command for command, _ in transcript(README)[:2]]
    assert shown.replace("python bootstrap.py", "./bootstrap").splitlines() == posix
    assert "bootstrap.py pytest" in (ROOT / ".ci/windows").read_text()


@needs_cross_compiler
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[needs_tflm] * ("$TFLM" in page.read_text()))
        for page in (README, *PAGES)
        if transcript(page)
    ],
)
def test_each_command_prints_what_is_shown(tmp_path, page):
    folder = Project.example(tmp_path).folder
    retrained(folder / "retrained.tflite")
    version = subprocess.check_output(["arm-none-eabi-gcc", "-dumpversion"])
    library = {
        name: os.path.realpath(os.environ[name]) for name in ("TFLM", "TFLM_LIB") if name in os.environ
    }
    for command, shown in (each for each in transcript(page) if "pytest" not in each[0]):
        done = run("sh", "-c", command.removeprefix("./bootstrap "), cwd=folder, PATH=SEARCH_PATH, **library)
        assert bool(done.returncode) == ("FAILED" in shown), done.stdout
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        if "$TFLM" in command or not version.startswith(b"12.2"):  # other builds give other sizes
            pattern = re.sub(r"(\\ |\\\()+[\d,]+", lambda _: r"[ (]+[\d,]+", pattern)
        assert re.search(pattern, done.stdout, re.DOTALL), done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_every_page_is_listed():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README.read_text()] == []
    broken = []
    for page in (README, *PAGES):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_page_on_scons_lists_every_variable_with_its_key():
    page = (ROOT / "docs/scons.md").read_text()
    listed = re.findall(r"(?m)^\| `(BUDGET_\w+)` \| (?:`(\S+)` )?\|", page)
    known = [(f"BUDGET_{name.upper()}", setting.key) for name, setting in SETTINGS.items()]
    assert sorted(listed) == sorted([("BUDGET_CONFIG", ""), *known])


def test_the_page_on_scons_names_every_builder_and_default(tmp_path):
    page = (ROOT / "docs/scons.md").read_text()
    project = Project(tmp_path)
    project.write(
        "SConstruct",
        """
        import budget
        DefaultEnvironment(tools=[])
        env = Environment(tools=[])
        before = {*env.keys(), *vars(env)}
        env.Tool(budget.generate)
        print("added", *({*env.keys(), *vars(env)} - before))
        """,
    )
    names = re.search(r"added (.*)", project.scons())[1].split()
    assert {"TflmSources", "TFLMLINKHINT"} <= set(names)
    assert [name for name in names if not re.search(rf"`(env\.)?{name}\b", page)] == []
