"""Baked firmware gives the interpreter's own results, on a library of our own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from budget import api
from budget.emulate.cores import emulated_cpu
from budget.emulate.machine import Machine
from budget.errors import BudgetError
from budget.linkmap.executable import read_executable
from tests import projects
from tests.bake import toy
from tests.graphs import Model
from tests.projects import chain
from tests.support import needs_cross_compiler, needs_programs

pytestmark = needs_cross_compiler

BAKED, OVERLAPPED = "bake: true", "bake: true, shrink: {overlap: true}"
# The toy's arena is not TFLM's, and it takes no stored plan, as a model with reserved ops does not.
PLAIN = "arena: {size: 40000}, reserve_ops: [RELU]"


def application(*names, arenas=None):
    """C++ that runs each model nine times, with a Reset after the fifth, and hashes its outputs."""
    owners = arenas or {name: name for name in names}
    lines = [f'#include "{name}_startup.h"\n#include "{name}_model.h"' for name in names]
    lines += (f"{owner.upper()}_DEFINE_ARENA;" for owner in dict.fromkeys(owners.values()))
    creates = (
        f"auto* {n} = {n}::CreateInterpreter({n}::kModelData, {owners[n]}::arena, {owners[n]}::kArenaSize);"
        f"if (!{n} || {n}->AllocateTensors() != kTfLiteOk) return 0;"
        for n in names
    )
    steps = (f"hashes[{number}] = Step({name}, hashes[{number}], turn);" for number, name in enumerate(names))
    return (
        "\n".join(lines)
        + """
template <class Interpreter>
uint32_t Step(Interpreter* own, uint32_t hash, int turn) {
  if (turn == 5) own->Reset();
  uint32_t noise = turn;
  for (size_t n = 0; n < own->inputs_size(); ++n) {
    TfLiteTensor* input = own->input(n);
    for (size_t i = 0; i < input->bytes; ++i) input->data.int8[i] = (noise = noise * 69069 + 1) >> 24;
    if (input->type == kTfLiteBool) input->data.int8[0] = turn % 2;
  }
  hash = hash * 31 + own->Invoke();
  for (size_t i = 0; i < own->output(0)->bytes; ++i) hash = hash * 31 + own->output(0)->data.int8[i];
  return hash;
}
extern "C" __attribute__((used, noinline)) uint32_t Hash(int which) {
  uint32_t hashes[4] = {};
  CREATES
  for (int turn = 0; turn < 9; ++turn) { STEPS }
  return hashes[which];
}
volatile uint32_t result;
int main() { result = Hash(result); }
""".replace("CREATES", " ".join(creates)).replace("STEPS", " ".join(steps))
    )


def run(folder, models, more="", *flags, arenas=None, **how):
    """The hash of each model's outputs, and the firmware."""
    folder.mkdir(exist_ok=True)
    config = toy.project(folder, models, more, **how)
    program = read_executable(toy.firmware(config, application(*models, arenas=arenas), *flags))
    hashes = []
    for number in range(len(models)):
        hashes.append(Machine(program, emulated_cpu(config.core)).call("Hash", number, limit=10**9).value)
    assert all(hashes)
    return hashes, program


def branches():
    m = Model()
    m.op(
        "IF",
        [m.input([1], "bool"), m.input([1, 8])],
        [m.output([1, 8])],
        then_subgraph_index=1,
        else_subgraph_index=2,
    )
    for op in ("TANH", "RELU"):
        branch = m.subgraph()
        branch.op(op, [branch.input([1, 8])], [branch.output([1, 8])])
    return m


MODELS = {"net": toy.network, "state": toy.stateful, "choice": branches}


def every(settings, **others):
    return {name: (make(), others.get(name, settings)) for name, make in MODELS.items()}


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory):
    return run(tmp_path_factory.mktemp("plain"), every(PLAIN))[0]


def functions(program):
    return " ".join(function.name for function in program.functions)


def test_no_interpreter_is_linked_and_the_results_are_its_own(tmp_path, interpreted):
    hashes, program = run(tmp_path, every(BAKED))
    assert hashes == interpreted
    linked = functions(program)
    assert not re.search("MicroInterpreter|Prepare|Register_|wrapper|EvalDense", linked)
    # The dense layer goes through the convolution, and two idle routines are traps.
    assert not re.search("arm_fully_connected_s8|arm_relu_f32|arm_convolve_strided", linked)
    assert all(name in linked for name in ("Widen", "budget_unreached", "arm_convolve_s8.baked."))
    # Two models have this kernel, and share its copy.
    assert len(re.findall(r"EvalRelu\w+\.baked", linked)) == 1


def test_slides_end_the_leads_of_a_chain(tmp_path, interpreted):
    hashes, program = run(tmp_path, {"net": (toy.network(), OVERLAPPED)})
    assert hashes == interpreted[:1]
    assert "Slide" in functions(program)
    arena = next(each.size for each in program.objects if each.name == "_ZN3net5arenaE")
    pixel, row = 24, 12 * 24
    # One tensor, the lead of one layer, its scratch, its shifts, and the two TfLiteTensors.
    assert arena <= 12 * row + (row + 2 * pixel) + 2 * 9 * pixel + 4 * pixel + 32


def test_baked_and_interpreted_models_in_one_firmware_under_lto(tmp_path, interpreted):
    assert run(tmp_path, every(BAKED, state=PLAIN), "", "-flto")[0] == interpreted


def test_baked_models_that_share_an_arena_keep_their_own_state(tmp_path, interpreted):
    group, arenas = "groups: {all: {}}", dict.fromkeys(MODELS, "all")
    assert run(tmp_path, every(BAKED), group, arenas=arenas)[0] == interpreted


@pytest.mark.parametrize(("core", "flags"), [("cortex-m0plus", ""), ("cortex-m33", "-mpure-code")])
def test_other_cores_and_code_without_literals(tmp_path, interpreted, core, flags):
    assert run(tmp_path, {"net": (toy.network(), BAKED)}, core=core, flags=flags)[0] == interpreted[:1]


OWN_KERNEL = """
#include "mini.h"
static int gain = 1;
void SetGain(int value) { gain = value; }
static TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  node->user_data = new (tflite::GetMicroContext(context)->AllocatePersistentBuffer(4)) int{};
  return kTfLiteOk;
}
static TfLiteStatus Eval(TfLiteContext* context, TfLiteNode* node) {
  int& count = *static_cast<int*>(node->user_data);
  if (gain != 1) ++count;  // which no trial sees
  memset(tflite::Output(context, node)->data.data, gain + count, 16);
  return kTfLiteOk;
}
TFLMRegistration* Register_GAIN() {
  static TFLMRegistration own{nullptr, Prepare, Eval};
  return &own;
}
"""


def test_a_kernel_of_the_users_own_keeps_its_globals_and_state_that_no_trial_wrote(tmp_path):
    (source := tmp_path / "gain.cc").write_text(OWN_KERNEL)
    more = f"ops: {{GAIN: {{registration: Register_GAIN, persistent: 4}}}}\nmeasure: {{sources: [{source}]}}"
    main = "void SetGain(int);\n" + application("own").replace(
        "uint32_t hashes", "SetGain(3); uint32_t hashes"
    )
    hashes = []
    for settings in (PLAIN, BAKED):
        config = toy.project(tmp_path, {"own": (chain("GAIN", width=4), settings)}, more)
        program = read_executable(toy.firmware(config, main, source))
        hashes.append(Machine(program, "m4").call("Hash", 0, limit=10**8).value)
    assert hashes[0] == hashes[1] != 0


def test_a_kept_bake_is_not_used_once_an_op_has_another_header(tmp_path):
    (source := tmp_path / "gain.cc").write_text(OWN_KERNEL)
    for header in ("gain.h", "renamed.h"):
        (tmp_path / header).write_text("TFLMRegistration* Register_GAIN();\n")
        op = f"{{registration: Register_GAIN, header: {header}, persistent: 4}}"
        more = f"ops: {{GAIN: {op}}}\nmeasure: {{sources: [{source}]}}"
        config = toy.project(tmp_path, {"own": (chain("GAIN", width=4), BAKED)}, more)
        api.generate(config, tmp_path / "gen")
        assert f'#include "{header}"' in (tmp_path / "gen/own_model.cc").read_text()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("int{}", "int{gain}"), "Init or Prepare of your own kernel reads gain"),
        (
            ("new (tflite::GetMicroContext(context)->AllocatePersistentBuffer(4))", "new"),
            "pointer into the heap",
        ),
    ],
)
def test_a_kernel_of_the_users_own_whose_set_up_has_to_run_on_the_device(tmp_path, change, reason):
    (source := tmp_path / "gain.cc").write_text(OWN_KERNEL.replace(*change))
    more = f"ops: {{GAIN: {{registration: Register_GAIN, persistent: 4}}}}\nmeasure: {{sources: [{source}]}}"
    with pytest.raises(BudgetError, match=reason):
        api.arena(toy.project(tmp_path, {"own": (chain("GAIN", width=4), BAKED)}, more))


@needs_programs("clang++")
def test_clang_compiles_the_source_to_constants(tmp_path):
    config = toy.project(tmp_path, {"net": (toy.network(), OVERLAPPED)})
    api.generate(config, tmp_path)
    headers = Path(toy.tool("gcc", "-print-file-name=libc.a").strip()).resolve().parents[1] / "include"
    words = ["--target=thumbv7em-none-eabihf", "-std=c++11", "-Wall", "-Werror", f"-isystem{headers}"]
    subprocess.run(["clang++", *words, "-c", "net_model.cc"], cwd=tmp_path, check=True)
    kinds = {
        line.split()[-1]: line.split()[-2] for line in toy.tool("nm", tmp_path / "net_model.o").splitlines()
    }
    assert kinds["_ZN3net5baked7kTablesE"] == "R"
    assert not [name for name in kinds if "GLOBAL__sub" in name]


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        ("NEG", r"node 0 \(NEG\) reads .*chosen, which AllocateTensors has written"),
        ("ABS", r"node 0 \(ABS\) allocates memory or a temporary tensor during Invoke"),
        ("FLOOR", r"the data of node 0 \(FLOOR\) depends on addresses in a way that is no plain pointer"),
    ],
)
def test_what_cannot_be_baked_is_refused_with_the_reason_and_nothing_is_written(tmp_path, op, reason):
    config = toy.project(tmp_path, {"odd": (chain(op, width=4), BAKED)})
    with pytest.raises(BudgetError, match=f"odd cannot be baked, because {reason}"):
        api.generate(config, tmp_path / "gen")
    assert not (tmp_path / "gen").exists()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-flto", "built for link-time optimisation"),
        ("-fno-function-sections", "not built with -ffunction-sections"),
    ],
)
def test_a_library_that_is_built_in_another_way_is_refused(tmp_path, flags, reason):
    config = toy.project(tmp_path, {"net": (toy.stateful(), BAKED)}, flags=flags)
    with pytest.raises(BudgetError, match=reason):
        api.generate(config, tmp_path / "gen")


def test_the_files_are_the_same_every_time_and_the_arena_has_no_margin(tmp_path, monkeypatch):
    monkeypatch.setattr("budget.bake.oven.kept", lambda key, make: make())
    config = toy.project(tmp_path, {"net": (toy.stateful(), BAKED)})
    report = api.generate(config, tmp_path / "gen")
    assert api.generate(config, tmp_path / "gen", check=True).ok
    assert (tmp_path / "gen/net_startup.h").exists()
    assert report.models[0].arena.size == report.models[0].arena.minimum
    assert str(tmp_path.parent) not in "".join(path.read_text() for path in (tmp_path / "gen").iterdir())


def test_it_bakes_while_python_exits(tmp_path):
    """That is when SCons finds the remedy for a build that has stopped. No thread can be started then."""
    toy.project(tmp_path, {"net": (chain("RELU", width=4), BAKED)})
    script = """
import atexit, threading
threading.Thread.start = None
from budget import api
from budget.config import load_config
atexit.register(lambda: print(api.arena(load_config("budget.yaml")).models[0].baked))
"""
    assert projects.run(sys.executable, "-c", script, cwd=tmp_path).stdout == "True\n"
