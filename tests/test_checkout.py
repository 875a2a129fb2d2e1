"""A checkout on Windows, where Git is often set to end lines with CRLF."""

import shutil

from tests.projects import Project, run
from tests.support import ROOT, needs_cross_compiler, needs_programs


@needs_programs("git")
def test_git_changes_no_line_end_in_a_checkout(tmp_path):
    names = [".gitattributes", "bootstrap", ".ci/run", "budget/emulate/keep.rsp", "examples/kws/kws.tflite"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    own = {"GIT_DIR": str(tmp_path / ".git"), "GIT_INDEX_FILE": str(tmp_path / ".git/index")}
    for line in ("init", "add .", "checkout-index --all --prefix=clone/"):
        assert run("git", "-c", "core.autocrlf=true", *line.split(), cwd=tmp_path, **own).returncode == 0
    assert [n for n in names if (tmp_path / "clone" / n).read_bytes() != (ROOT / n).read_bytes()] == []


@needs_cross_compiler
def test_the_example_builds_from_sources_with_crlf(tmp_path):
    project = Project.example(tmp_path)
    for path in tmp_path.rglob("*"):
        if path.is_file() and path.suffix != ".tflite":
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Within budget" in project.scons("BOARD=stm32f411")
