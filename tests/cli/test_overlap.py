"""`overlap` in the settings, in the generated header and in the verdict."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from budget.config import Overrides, load_config
from budget.firmware.load import load_firmware
from budget.firmware.state import Link
from budget.footprint.regions import lay_out
from budget.footprint.result import ComponentUse, Footprint
from budget.linkmap.image import Image, Piece, Section
from budget.records.measurement import Inference, Measurement
from budget.runs.record import Run
from budget.tflm.backends.sources import Standing
from budget.workflows.assess import assess
from tests.emulate import tiny
from tests.projects import chain, run
from tests.shrink.networks import separable
from tests.support import CORPUS, needs_corpus, needs_cross_compiler

CONFIG = "kernels: cmsis-nn\nmodels: {net: {path: net.tflite, shrink: {overlap: true}}}"
ROUTINES = ("arm_convolve_s8", "arm_nn_mat_mult_kernel_s8_s16", "arm_depthwise_conv_3x3_s8")


@pytest.fixture(autouse=True)
def model(budget):
    separable().save(Path("net.tflite"))
    Path("budget.yaml").write_text(CONFIG)


def test_the_key_and_the_flags(budget):
    def minimum(flags, config=CONFIG):
        return budget(f"arena --format json {flags}", config=config).json["models"][0]["arena"]["minimum"]

    plain = CONFIG.replace("{overlap: true}", "false")
    assert minimum("") == minimum("--overlap", plain) < minimum("--no-overlap") == minimum("--shrink", plain)
    assert minimum("--no-shrink") == minimum("", plain)
    assert budget("arena --overlap --no-shrink").status == 2
    assert "overlap" in budget("arena", config=CONFIG.replace("overlap", "overlab")).err


@pytest.mark.parametrize("command", ["shrink --out small.tflite", "generate --out gen", "arena"])
@pytest.mark.parametrize("flags", ["", "--board stm32f411", "net.tflite --no-config --overlap"])
def test_the_kernels_are_never_guessed(budget, command, flags):
    done = budget(f"{command} {flags}", config=CONFIG.replace("kernels: cmsis-nn", ""))
    assert done.status == 2 and "nothing says which kernels will run net" in done.err
    assert not Path("small.tflite").exists() and not Path("gen").exists()
    assert budget(f"{command} {flags} --kernels reference").status == 0


def test_a_tree_may_show_the_kernels(budget):
    kernels = Path("tree/tensorflow/lite/micro/kernels")
    (kernels / "cmsis_nn").mkdir(parents=True)
    (kernels / "cmsis_nn/conv.cc").write_text("// the only convolution")
    (kernels.parent / "micro_mutable_op_resolver.h").write_text("TfLiteStatus AddConv2D() {}")
    done = budget("shrink net.tflite --overlap --out small.tflite", config="tflm: {path: tree}")
    assert done.status == 0 and "with cmsis-nn kernels only" in done.out


@pytest.mark.parametrize(
    ("flags", "outcome", "kinds"),
    [
        ("", "passed", []),
        ("--kernels reference", "failed", ["unsafe-plan"]),
        ("--simd mve", "failed", ["overlap-unchecked"] * 2),
        ("--simd mve --accept overlap-unchecked:small", "passed", ["overlap-unchecked"]),
    ],
)
def test_a_file_that_was_overlapped_for_other_kernels(budget, flags, outcome, kinds):
    assert "wrong answers" in budget("shrink --out small.tflite").out
    report = budget(f"arena small.tflite --format json {flags}").json
    assert report["outcome"] == outcome
    assert [item["kind"] for key in ("causes", "unverified") for item in report.get(key) or ()] == kinds


@needs_corpus
def test_the_unsafe_plan_of_the_corpus(budget):
    (path,) = (CORPUS / "special").glob("*.unsafe_plan*")
    assert "unsafe with CMSIS-NN kernels: node 2 (CONV_2D)" in budget("arena", path).out
    assert (budget("arena", path).status, budget("arena --shrink", path).status) == (1, 0)


@needs_cross_compiler
@pytest.mark.parametrize(
    ("kernels", "flags", "compiles"),
    [
        ("cmsis-nn", "-mcpu=cortex-m4 -DCMSIS_NN", True),
        ("cmsis-nn", "-mcpu=cortex-m4", False),
        ("cmsis-nn", "-mcpu=cortex-m3 -DCMSIS_NN", False),
        ("cmsis-nn", "-mcpu=cortex-m55 -mfloat-abi=hard -DCMSIS_NN", False),
        ("cmsis-nn", "-mcpu=cortex-m4 -DCMSIS_NN -D__ARMCC_VERSION=6", False),
        ("reference", "-mcpu=cortex-m3", True),
        ("reference", "-mcpu=cortex-m4 -DCMSIS_NN -DNET_SKIP_TARGET_CHECK", False),
    ],
)
def test_the_model_compiles_only_for_its_own_kernels(budget, kernels, flags, compiles):
    assert budget(f"generate --only model --out . --kernels {kernels}").status == 0
    done = run("arm-none-eabi-g++", "-mthumb", *flags.split(), "-fsyntax-only", "net_model.cc")
    assert (done.returncode == 0, "overlapped plan is only for" in done.stdout) == (compiles, not compiles)


def gate(routines=ROUTINES, kernels="cmsis-nn", simd="dsp", spoiled=None, is_known=False):
    """The kinds that concern the plan, for a link with these facts."""
    firmware = load_firmware(load_config("budget.yaml", Overrides()))
    ((arena, model),) = firmware.members
    run = Measurement("cortex-m4f", 0, 0, 0, 0, 0, 0, Inference(0, 0, (), (), "same", spoiled=spoiled))
    model = model._replace(overlapping=model.overlapping._replace(kernels=Standing(is_known)))
    code = Section(".text", 0, 0, 0, False, tuple(Piece(0, 0, symbol=name) for name in routines))
    footprint = Footprint("GNU ld", 0, 0, (), (ComponentUse("interpreter", 0, 0, ()),))
    image, footprint = (
        Image(Path("a.map"), "GNU ld", (), (code,)),
        replace(footprint, kernels=kernels, simd=simd),
    )
    link = Link(image, footprint, (), lay_out(image, ()), {}, set())
    runs = (Run("library", model.name, measurement=run),)
    firmware = firmware._replace(link=link, arenas=(arena._replace(members=(model,)),), runs=runs)
    report = assess(firmware, advise=False)
    kinds = {item.kind for item in (*(report.causes or ()), *(report.unverified or ()))}
    return kinds & {"unsafe-plan", "overlap-unchecked"}


def test_the_gate():
    assert gate(is_known=True) == gate(spoiled=()) == set()
    assert gate() == {"overlap-unchecked"}
    for facts in ({"simd": "mve"}, {"kernels": "reference", "simd": None}, {"routines": ROUTINES[1:]}):
        assert gate(**facts, is_known=True) == {"unsafe-plan"}
    assert gate(spoiled=("node 1 (CONV_2D)",), is_known=True) == {"unsafe-plan"}


@tiny.needs_compilers
def test_a_finished_firmware_has_to_run_the_plan_to_pass_it(budget):
    m = chain("RELU", "RELU", width=16)
    m.plan_offline([0, 0, 0])
    words = m.save(Path("piled.tflite")), "--elf", tiny.firmware("arm")
    whole, partial = (
        budget(f"measure --no-config --format json {flag}", *words).json for flag in ("", "--arena-only")
    )
    assert (whole["outcome"], whole["models"][0]["measurement"]["inference"]["spoiled"]) == ("passed", [])
    assert [item["kind"] for item in partial["unverified"]] == ["overlap-unchecked"]
