"""The recipes of docs/contributing.md, followed in a copy of the project. Every command must then work."""

import json
import re
import shutil
import sys

import pytest

from tests import libraries
from tests.graphs import Model
from tests.projects import DOUBLE, run
from tests.support import ROOT, needs_cross_compiler

GUIDE = (ROOT / "docs/contributing.md").read_text()
STEP = re.compile(r"```diff\n# (\S+)\n(.*?)```", re.DOTALL)
MAP = """ACME LINKER
0x0 1000 .text.main main.o
0x3e8 400 .text._ZN6tflite16MicroInterpreter6InvokeEv libtflm.a(micro_interpreter.o)
0x578 100 .text._ZN6tflite13Register_SIGNEv libtflm.a(sign.o)
0x5dc 200 .text._ZN6tflite13Register_RELUEv libtflm.a(activations.o)
0x6a4 300 .text.acme_nn_relu libacme.a(relu.o)
0x20000000 4096 .bss.tensor_arena main.o
END
"""
# The stand-in for TFLM runs a model of its own, in the process that measures.
MEASURE = """
import sys
from budget.cli import main
from tests.emulate.cross import stand_in_model, use_stand_in
from pathlib import Path
use_stand_in(setattr)
stand_in_model().save(Path("own.tflite"))
sys.exit(main(["measure", "own.tflite", *sys.argv[1:]]))
"""


def follow(path, diff):
    lines = diff.splitlines()
    old, new = ("\n".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    text = path.read_text() if path.exists() else ""
    assert not old or text.count(old) == 1, f"{path.name} should have this once: {old}"
    path.write_text(text.replace(old, new) if old else f"{text}{new}\n")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    top = tmp_path_factory.mktemp("copy")
    for name in ("budget", "tests", "docs", "scripts"):
        shutil.copytree(ROOT / name, top / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "budget.yaml"):
        shutil.copy(ROOT / name, top)
    for name, diff in STEP.findall(GUIDE):
        follow(top / name, diff)
    assert run(sys.executable, "-m", "scripts.write_lists", cwd=top).returncode == 0
    assert run(sys.executable, "-m", "compileall", "-q", "budget", cwd=top).returncode == 0
    return top


@pytest.fixture
def python(copy, tmp_path):
    m = Model()
    x, y = m.input([8]), m.tensor([8])
    m.op("SIGN", [x], [y])
    m.op("RELU", [y], [m.output([8])])
    m.save(tmp_path / "net.tflite")
    (tmp_path / "app.map").write_text(MAP)

    def python(*words, status=0):
        done = run(sys.executable, *words, cwd=tmp_path, PYTHONPATH=str(copy))
        assert done.returncode == status, done.stdout
        return done.stdout

    return python


@pytest.fixture
def budget(python, tmp_path):
    def budget(line, status=0):
        python("-m", "budget", *line.split(), "--format", "json=out.json", status=status)
        return json.loads((tmp_path / "out.json").read_text())

    return budget


def test_the_commands_on_a_model(budget, tmp_path):
    plain, acme = (
        budget(f"arena net.tflite --explain --kernels {k}")["models"][0] for k in ("reference", "acme-nn")
    )
    assert acme["ops"] == ["RELU", "SIGN"] and acme["arena"]["head"] == plain["arena"]["head"] + 1024
    budget("generate net.tflite --kernels acme-nn --out gen")
    assert "resolver.AddSign()" in (tmp_path / "gen/net_resolver.h").read_text()
    assert (
        budget("shrink net.tflite --kernels acme-nn --out small.tflite")["models"][0]["arena"]["head"] > 1024
    )
    assert budget("boards --board acme1")["boards"][0]["sram"] == 65536
    (limit,) = budget("plan net.tflite --board acme1 --limit kernels.flash=1M")["limits"]
    assert (limit["ok"], limit["note"]) == (None, "no forecast for SIGN")
    assert "acme1" in {row["board"] for row in budget("plan net.tflite --kernels acme-nn")["fits"]}


def test_the_commands_on_a_map(budget, python, tmp_path):
    report = budget("init --board acme1")
    assert (report["setup"]["linker"], report["setup"]["target"]["kernels"]) == ("Acme ld", "acme-nn")
    kernels = next(row for row in budget("check app.map")["components"] if row["name"] == "kernels")
    assert kernels["flash"] == 600 and "SIGN" in [part["name"] for part in kernels["parts"]]
    shutil.copy(tmp_path / "out.json", tmp_path / "old.json")
    assert "holds Acme NN kernels" in budget("check app.map --kernels reference", status=1)["failures"][0]
    assert budget("plan --map app.map --no-strict")["total"]["flash"] > 2000
    (tmp_path / "new.map").write_text(MAP.replace(" 300 ", " 340 "))
    assert budget("diff old.json new.map")["change"]["total"]["flash"]["change"] == 40
    assert python("-m", "budget", "report", "old.json", "--format", "badge") == "passing\n"
    assert "Acme's map has no cross references" in python("-m", "budget", "why", "SIGN", "app.map", status=2)


@needs_cross_compiler
def test_the_commands_on_a_library(budget, python, tmp_path):
    sign = """extern "C" __attribute__((noinline)) int acme_nn_sign(float* x) { return *x > 0; }
        static int Eval(float* x) { return acme_nn_sign(x) + 1; }
        Kernel Register_SIGN() { return Eval; }"""
    library = libraries.build_library(tmp_path / "lib", sources={**libraries.SOURCES, "sign": sign})
    assert budget(f"calibrate {library}")["forecast"]["kernels"] == "acme-nn"
    (limit,) = budget("plan net.tflite --kernels acme-nn --table tflm-table.json --limit kernels.flash=1M")[
        "limits"
    ]
    assert limit["ok"] is True
    flags = "--tflm", str(DOUBLE), "--tflm-lib", str(library), "--kernels", "acme-nn", "--limit", "macs=1M"
    assert re.search(r"macs +0 +1,000,000 .*ok", python("-c", MEASURE, *flags))


@pytest.mark.parametrize("title", ["A core", "A kind of verdict"])
def test_a_row_of_a_table_takes_at_most_two_files(title):
    recipe = GUIDE.partition(f"### {title}\n")[2].partition("### ")[0]
    assert 1 <= len({name for name, _ in STEP.findall(recipe)}) <= 2


def test_the_core(budget, copy):
    assert budget("arena net.tflite --core cortex-m35p")["setup"]["core"] == "cortex-m35p"
    for file in ("budget/config/budget.schema.json", "docs/configuration.md"):
        assert "cortex-m35p" in (copy / file).read_text()


def test_the_kind_of_verdict(budget, copy, tmp_path):
    (tmp_path / "app.map").write_text(MAP.replace("END", "HIDDEN\nEND"))
    assert "acme-linker" in budget("check app.map --strict", status=1)["failures"][0]
    (item,) = (u for u in budget("check app.map --accept acme-linker")["unverified"] if "acme" in u["kind"])
    assert item["accepted"]
    for file in ("budget/config/budget.schema.json", "docs/verdicts.md"):
        assert "acme-linker" in (copy / file).read_text()


def test_the_setting(python, tmp_path):
    assert "--heap SIZE" in python("-m", "budget", "check", "--help")
    (tmp_path / "budget.yaml").write_text("heap: 1K\n")
    (tmp_path / "SConstruct").write_text(
        "import budget\nenv = Environment(tools=[budget.generate])\n"
        "print(env.BudgetSettings().heap, env.BudgetSettings(BUDGET_HEAP='2K').heap)\n"
    )
    assert python("-m", "SCons", "-Q").startswith("1024 2048\n")


def test_the_tests_of_those_tables_still_pass(copy):
    tests = (
        "tests/arena/test_rules.py::test_every_op_with_a_rule_has_a_case",
        "tests/arena/test_rules.py::test_figures_equal_those_recorded_from_real_libraries[dsp]",
        "tests/config/test_schema.py::test_both_know_the_same_names",
        "tests/test_structure.py::test_the_code_makes_the_kinds_of_the_table_and_no_others",
        "tests/footprint/test_attribution.py",
        "tests/forecast/test_table_file.py",
    )
    done = run(sys.executable, "-m", "pytest", "-q", *tests, cwd=copy)
    assert done.returncode == 0, done.stdout
