"""The README's commands print what it shows, and the manual's links lead somewhere."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.projects import Project, run
from tests.support import ROOT, needs_cross_compiler

README = (ROOT / "README.md").read_text()
SESSIONS = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", README, re.MULTILINE)
MODULES = {"scons": "SCons", "budget": "budget"}


def test_ci_runs_both_commands_of_the_first_screen_through_bootstrap():
    commands = [command for command, _ in SESSIONS if command.startswith("./bootstrap")]
    assert len(commands) == 2 and set(commands) <= set((ROOT / ".ci/run").read_text().splitlines())


@needs_cross_compiler
@pytest.mark.parametrize(
    ("command", "shown"), [s for s in SESSIONS if "pytest" not in s[0]], ids=lambda s: s[:24]
)
def test_a_command_prints_what_is_shown(tmp_path, command, shown):
    program, *arguments = shlex.split(command.removeprefix("./bootstrap "))
    done = run(sys.executable, "-m", MODULES[program], *arguments, cwd=Project.example(tmp_path).folder)
    assert done.returncode == 0, done.stdout
    pattern = ".*".join(map(re.escape, shown.split("...\n")))
    if not subprocess.check_output(["arm-none-eabi-gcc", "-dumpversion"]).startswith(b"12.2"):
        pattern = re.sub(r"(\\ )+[\d,]+", lambda _: r" +[\d,]+", pattern)  # other compilers give other sizes
    assert re.search(pattern, done.stdout, re.DOTALL), done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_every_page_is_listed():
    pages = sorted((ROOT / "docs").glob("*.md"))
    assert [page.name for page in pages if f"(docs/{page.name})" not in README] == []
    broken = []
    for page in [ROOT / "README.md", *pages]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
