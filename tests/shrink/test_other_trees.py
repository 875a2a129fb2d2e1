"""Overlap and `specialise: shapes` with another TFLM than the one that was traced."""

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import load_config
from budget.config.from_build import settled
from budget.evidence.linked_names import read_age
from budget.firmware.load import load_firmware
from budget.firmware.models import load_model
from budget.names import TRAP_PREFIX
from budget.records.limits import Failure
from budget.records.measurement import Inference, Measurement, NodeRun, Startup
from budget.rules.overlapped_plans import overlapped_plans
from budget.rules.shapes import narrowed_routines
from budget.runs.record import Run
from tests import maps, trees
from tests.shrink.networks import Network, separable

KERNELS = {"kernels/cmsis_nn/conv.cc": "// another version"}
TREES = {"changed": trees.CURRENT | KERNELS, "older": trees.OF_2023 | KERNELS}
BOTH = "specialise: shapes\nmodels: {net: {path: net.tflite, shrink: {overlap: true}}}\n"
NEITHER = "models: {net: net.tflite}\n"
DOUBTS = {"overlap-unchecked", "routines-unchecked"}


@pytest.fixture(params=TREES)
def settings(request, tmp_path):
    trees.tree(tmp_path / "tflm", TREES[request.param])
    separable().save(tmp_path / "net.tflite")

    def load(text, tree="tflm: {path: tflm}\n"):
        (tmp_path / "budget.yaml").write_text(f"board: stm32f411\nkernels: cmsis-nn\n{tree}{text}")
        return load_config(tmp_path / "budget.yaml")

    return load


def test_both_are_generated_for_the_gate_to_verify(settings, tmp_path):
    plain, report = api.arena(settings(NEITHER)), api.generate(settings(BOTH), tmp_path / "gen")
    assert report.ok and report.models[0].arena.minimum < 0.7 * plain.models[0].arena.minimum
    assert sum(note.endswith("The gate does that.") for note in report.notes) == 2
    assert "--wrap=arm_convolve_1_x_n_s8" in (tmp_path / "gen/budget_routines.rsp").read_text()


def test_both_fail_at_once_where_nothing_will_run(settings):
    report = api.arena(settings(BOTH + "run: false"))
    assert {cause.kind for cause in report.causes} == DOUBTS
    assert all("'run' is off" in item.fault for item in report.unverified if item.kind in DOUBTS)


def test_they_are_advised_only_where_a_run_can_verify_them(settings):
    def advised(more):
        report = api.plan(settings(f"{NEITHER}limits: {{total: {{flash: 1K, sram: 1K}}}}\n{more}"))
        return {item.kind for item in (*report.advice, *report.remedy.steps)}

    kinds = {"shrink-overlap", "shrink-shapes", "overlap", "shapes"}
    assert kinds <= advised("") and not kinds & advised("run: false")


def test_a_link_that_shows_an_older_tflm_changes_no_byte(settings):
    before = settings(BOTH, tree="")
    names = "InvokeSubgraph AllocateTempTfLiteTensor SimpleMemoryAllocator MicroResourceVariables"
    after = settled(before, read_age(names, lambda name: False, before.target))
    assert after.target.is_older and "every-zero-point" in after.target.quirks
    after = replace(after, target=replace(after.target, quirks=("one-plan",)))
    assert load_model(after.models[0], after).data == load_model(before.models[0], before).data


def linked(config, folder, *runs, trap="arm_convolve_1_x_n_s8"):
    """The firmware of a link with a trap, after these runs."""
    text = [
        (".text._ZN6tflite16MicroInterpreter6InvokeEv", 400, f"{maps.TFLM}(micro_interpreter.o)"),
        (f".text.{TRAP_PREFIX}{trap}", 2, "budget_routines.o", TRAP_PREFIX + trap),
    ]
    (folder / "app.map").write_text(maps.gnu_map(maps.section(".text", maps.FLASH, *text)))
    return load_firmware(config, folder / "app.map")._replace(runs=runs)


def ran(*nodes, invoked=True):
    inference = Inference(0, 0, nodes, (), "own") if nodes else None
    found = Measurement("cortex-m4f", 0, 0, 0, 0, 0, 0, inference)
    return Run("firmware", "net", measurement=found, startup=Startup("cortex-m4f", True, invoked=invoked))


def test_a_link_that_was_not_run_passes_neither(settings, tmp_path):
    firmware = linked(settings(BOTH), tmp_path)
    doubts = [*overlapped_plans(firmware), *narrowed_routines(firmware)]
    assert {item.kind for item in doubts} == DOUBTS
    assert all("90b983c" in item.fault and "Let the gate run" in item.fix for item in doubts)


def test_only_a_whole_inference_verifies_the_routines(settings, tmp_path):
    config = settings(BOTH)
    assert not list(narrowed_routines(linked(config, tmp_path, ran())))
    (doubt,) = narrowed_routines(linked(config, tmp_path, ran(invoked=False)))
    assert doubt.kind == "routines-unchecked"


def test_a_run_has_the_last_word_on_which_routine_is_needed(settings, tmp_path):
    config, needed = settings(BOTH), "arm_depthwise_conv_3x3_s8"
    assert isinstance(next(narrowed_routines(linked(config, tmp_path, trap=needed))), Failure)
    assert not list(narrowed_routines(linked(config, tmp_path, ran(), trap=needed)))


def test_a_layer_in_a_branch_has_to_have_run(settings, tmp_path):
    def findings(calls):
        firmware = linked(settings(BOTH), tmp_path, ran(NodeRun(1, 0, "CONV_2D", calls, 0)))
        ((arena, model),) = firmware.members
        (main,) = model.graph.subgraphs
        branch = replace(main, nodes=(replace(main.nodes[0], subgraph=1),))
        model = model._replace(graph=replace(model.graph, subgraphs=(main, branch)))
        return list(narrowed_routines(firmware._replace(arenas=(arena._replace(members=(model,)),))))

    assert not findings(calls=1) and "take every branch" in findings(calls=0)[0].fix


def test_an_older_tree_keeps_the_general_routine_for_a_strided_1x1(settings, tmp_path):
    m = Network()
    m.finish(m.conv(m.start(1, 4, 4, 4), 4, (1, 1), stride=(2, 2))).save(tmp_path / "net.tflite")
    config = settings("specialise: shapes\n" + NEITHER)
    options = api.render_sources(config, ["routines"])["budget_routines.rsp"].split()
    assert ("-Wl,--wrap=arm_convolve_s8" not in options) == config.target.is_older
