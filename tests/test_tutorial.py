"""docs/tutorial.md, followed step by step: on a library of our own, and on the real TFLM if asked for."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.bake import toy
from tests.projects import Project, run
from tests.support import ROOT, needs_cross_compiler, needs_tflm

PAGE = (ROOT / "docs/tutorial.md").read_text()
LISTINGS = dict(re.findall(r"this\s+as\s+`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
COPIED = re.findall(r"(?m)^\| `([\w.]+)` \|", PAGE.partition("## 3.")[2].partition("## 4.")[0])
PASS, PRINTED, FAILURE = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)
(REMEDY,) = re.findall(r"(?m)^  kws: \{.*", FAILURE)
(EMULATE,) = re.findall(r"(?m)^qemu-system-arm .*", PAGE)

pytestmark = needs_cross_compiler


def gathered(folder, tree, library):
    project = Project(folder)
    for name in COPIED:
        shutil.copy(ROOT / "examples/kws" / name, folder)
    for name, text in LISTINGS.items():
        project.write(name, text)
    (project / "tflite-micro").symlink_to(Path(tree).resolve())
    shutil.copy(library, project / "libtensorflow-microlite.a")
    return project


def shows(log, shown):
    """Whether a log has these lines, with any figures. A line of three dots stands for any lines."""
    pattern = ".*".join(map(re.escape, shown.split("...\n")))
    return re.search(re.sub(r"\d[\d,]*", lambda _: r"[\d,]+", pattern), log, re.DOTALL)


def printed(project):
    done = run(*EMULATE.split(), cwd=project.folder)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_listings_make_a_firmware_that_passes_the_gate_and_runs(tmp_path):
    project = gathered(tmp_path, toy.tree(), toy.library())
    toy.network().save(project / "kws.tflite")
    # Our library takes no table of offsets, so this is the baked firmware of the last step.
    project.edit("budget.yaml", "  kws: kws.tflite", REMEDY)
    project.edit("budget.yaml", "strict: true", "strict: true\naccept: [tflm-version, tflm-build]")
    log = project.scons()
    assert all(f" {word}" in log for word in ("-Ibuild/gen", "-Itflite-micro", "-DCMSIS_NN")), log
    report = project.report("build/report.json")
    assert report["outcome"] == "passed" and report["models"][0]["startup"]["invoked"]
    if shutil.which("qemu-system-arm"):
        assert re.fullmatch(r"The model chose class [0-4]\.\n", printed(project))


@needs_tflm
def test_every_step_prints_what_is_shown(tmp_path):
    if not shutil.which("qemu-system-arm"):
        pytest.skip("qemu-system-arm is not on PATH")
    project = gathered(tmp_path, os.environ["TFLM"], os.environ["TFLM_LIB"])
    log = project.scons()
    assert shows(log, PASS), log
    assert all(word in log for word in re.findall(r"(?m)^\| `(-[DI]\S+)` \|", PAGE))
    assert printed(project) == PRINTED

    project.edit("budget.yaml", "160K", "64K")
    log = project.scons(status=2)
    assert shows(log, FAILURE), log

    project.edit("budget.yaml", "  kws: kws.tflite", REMEDY)
    project.scons()
    assert printed(project) == PRINTED
