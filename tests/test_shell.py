"""Hints that can be pasted into each shell, and what a pipe gets."""

import json
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from budget import shell
from tests.maps import kws_map

SHELLS = {
    "sh": ("linux", None),
    "bash": ("win32", "MSYSTEM"),
    "cmd": ("win32", "PROMPT"),
    "ps": ("win32", None),
}
FOLDER = "José Müller 模型"


def imitate(monkeypatch, name, **facts):
    platform, variable = SHELLS[name]
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform=platform, **facts))
    monkeypatch.setattr(shell, "os", SimpleNamespace(environ={variable: "set"}))


@pytest.mark.parametrize(
    ("name", "word", "quoted"),
    [
        ("sh", "a b/$c", "'a b/$c'"),
        ("bash", PureWindowsPath(r"C:\a b\c"), "'C:/a b/c'"),
        ("cmd", PureWindowsPath(r"build\report.json"), "build/report.json"),
        ("cmd", "a&b,$c", '"a&b,$c"'),
        ("ps", "O'Neil (2)", '"O\'Neil (2)"'),
        ("ps", "O'Neil/$c", "'O''Neil/$c'"),
    ],
)
def test_each_shell_gets_its_own_quotes(monkeypatch, name, word, quoted):
    imitate(monkeypatch, name)
    assert shell.quote(word) == quoted


@pytest.mark.parametrize(
    ("name", "mark", "start"),
    [
        ("sh", "pipx_metadata.json", "pipx inject tflm-budget 'unicorn>="),
        ("cmd", "pipx_metadata.json", 'pipx inject tflm-budget "unicorn>='),
        ("sh", "uv-receipt.toml", "uv pip install --python '/a b/python' 'unicorn>="),
        ("cmd", "pyvenv.cfg", '"/a b/python" -m pip install "unicorn>='),
        ("ps", "pyvenv.cfg", '& "/a b/python" -m pip install "unicorn>='),
    ],
)
def test_the_emulator_is_installed_into_this_environment(monkeypatch, tmp_path, name, mark, start):
    (home := tmp_path / "tflm-budget").mkdir()
    (home / mark).touch()
    imitate(monkeypatch, name, prefix=str(home), executable="/a b/python")
    assert shell.install_unicorn().startswith(start)


@pytest.fixture
def piped(tmp_path):
    """Runs a line in this system's shell, in a folder with a map, where Python's pipes are not UTF-8."""
    (folder := tmp_path / FOLDER).mkdir()
    kws_map(folder / "app.map")
    (folder / "budget.yaml").write_text("limits: {total: {flash: 1M}}")
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "PYTHONIOENCODING": "cp1252"}
    return lambda line: subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True)


def test_the_hint_for_the_full_table_can_be_pasted(piped):
    brief = piped('budget check app.map --brief --format "json=R&D (José\'s)/report.json"').stdout.decode()
    (hint,) = (line.partition("run: ")[2] for line in brief.splitlines() if "run: budget" in line)
    done = piped(hint)
    assert done.returncode == 0 and b"Region" in done.stdout


def test_a_pipe_gets_what_a_file_gets(piped, tmp_path):
    done = piped("budget check app.map --label é模 --format markdown --format markdown=report.md")
    assert done.stdout == (tmp_path / FOLDER / "report.md").read_bytes() and "é模".encode() in done.stdout
    assert "é模".encode() in piped("budget check é模.map").stderr
    assert piped("budget locate settings").stdout.endswith(f"/{FOLDER}/budget.yaml\n".encode())


def test_the_standard_devices_are_no_files_on_any_system(piped):
    done = piped("budget check app.map --format json=/dev/stderr --format csv=/dev/null")
    assert done.returncode == 0 and json.loads(done.stderr)["ok"]
