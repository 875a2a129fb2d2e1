"""Who owns what: TFLM in its forks, the user's components, the model and the arena."""

import pytest

from budget.config.settings import Component
from budget.errors import BudgetError
from budget.footprint.classify import Owner, classify
from budget.footprint.result import ModelSymbols
from budget.op_files import OPS
from budget.tflm.ops import KERNELS
from tests.maps import FLASH, RAM, TFLM, contributors, footprint_of, gnu_map, image_of, parts, section, sizes
from tests.support import attribute

INVOKE = (".text._ZN6tflite16MicroInterpreter6InvokeEv", 100, f"{TFLM}(micro_interpreter.o)")
RESOLVER = ".text._ZNK6tflite22MicroMutableOpResolverILj6EE6FindOpEPKc"


def register(op, file):
    name = f"Register_{op}"
    return (f".text._ZN6tflite{len(name)}{name}Ev", 40, file)


def code(tmp_path, *rows, **hints):
    return footprint_of(tmp_path, section(".text", FLASH, *rows), **hints)


def test_every_op_has_its_files():
    assert set(KERNELS) == OPS


@pytest.mark.parametrize(
    "file",
    [
        f"{TFLM}(conv.o)",
        "esp-idf/espressif__esp-tflite-micro/libespressif__esp-tflite-micro.a(conv.cc.obj)",
        "../../libpico-tflmicro.a(conv.cpp.obj)",
        "modules/tflite-micro/libmodules__tflite-micro.a(conv.cc.obj)",
        r"C:\Temp\libraries\Arduino_TensorFlowLite\tensorflow\lite\micro\kernels\cmsis_nn\conv.cpp.o",
        "./Middlewares/tensorflow/lite/micro/kernels/conv.o",
        "./edge-impulse-sdk/tensorflow/lite/micro/kernels/conv.cc.o",
        "app/libapp.a(conv.cc.obj)",
        "build/conv.o",
    ],
)
def test_forks_are_recognised_and_the_users_namesakes_are_not(tmp_path, file):
    footprint = code(
        tmp_path,
        register("CONV_2D", file),
        (".rodata.str1.1", 60, file),
        (".text.convolve", 7, "src/conv.o"),
        (".text.helper", 9, "app/libapp.a(common.c.obj)"),
        (".text.loop", 11, "tensorflow/lite/micro/examples/hello/common.o"),
        (".text.arm_conv_f32", 13, "libarm_cortexM4lf_math.a(arm_conv_f32.o)"),
    )
    assert sizes(footprint) == {"kernels": (100, 0), "application": (40, 0)}
    assert parts(footprint, "kernels") == {"CONV_2D": (100, 0)}


@pytest.mark.parametrize(("own", "kernels"), [((), 200), (((".text.blink", 8, "nn.a(led.o)"),), 40)])
def test_a_file_with_only_nameless_bytes_goes_with_an_archive_that_is_all_tflm(tmp_path, own, kernels):
    nameless = [(".rodata.str1.1", 64, "nn.a(common.o)"), (".rodata.CSWTCH.11", 96, "nn.a(common.o)")]
    footprint = code(tmp_path, register("CONV_2D", "nn.a(conv.o)"), *nameless, *own)
    assert sizes(footprint)["kernels"] == (kernels, 0)


@pytest.mark.parametrize(
    ("archive", "member", "section_name", "in_tflm", "owner"),
    [
        ("", "main.o", RESOLVER, False, Owner("resolver")),
        (TFLM, "conv.o", ".text._ZNK11flatbuffers5Table9GetVTableEv", True, Owner("interpreter")),
        (TFLM, "conv.o", ".text._ZN6tflite12RuntimeShapeC2Ev", True, Owner("kernels")),
        (TFLM, "conv.o", ".text._ZN6tflite12_GLOBAL__N_14EvalEv", True, Owner("kernels", ("CONV_2D",))),
        (TFLM, "arm_softmax_s8.o", ".text", True, Owner("kernels", ("SOFTMAX",))),
        (TFLM, "memory_helpers.o", ".text", True, Owner("allocator")),
        ("", "board.o", ".text.DebugLog", False, Owner("logging")),
        ("", "(LTO)", ".text.arm_convolve_s8.constprop.0", False, Owner("kernels", ("CONV_2D",))),
        ("", "(LTO)", ".rodata.str1.1", False, Owner("other")),
        ("lib/libstdc++_nano.a", "new.o", ".text", False, Owner("libraries")),
        ("", "lib/crtbegin.o", ".text", False, Owner("libraries")),
        ("libcamera.a", "init.o", ".text", False, Owner("application")),
        ("", "heap_4.o", ".bss.ucHeap", False, Owner("reserved")),
        ("", "main.o", ".bss.stack_depth", False, Owner("application")),
    ],
)
def test_classify(archive, member, section_name, in_tflm, owner):
    assert classify(archive, member, section_name, "", in_tflm) == owner


def test_a_file_of_several_ops_is_charged_to_those_that_are_linked(tmp_path):
    file = f"{TFLM}(pooling.o)"
    rows = [register("MAX_POOL_2D", file), (".text._ZN6tflite14PoolingPrepareEv", 100, file)]
    assert parts(code(tmp_path, *rows), "kernels") == {"MAX_POOL_2D": (140, 0)}
    rows += [register("AVERAGE_POOL_2D_INT8", file), (".text._ZN6tflite11AverageEvalEv", 5, file)]
    assert parts(code(tmp_path, *rows), "kernels") == {
        "AVERAGE_POOL_2D + MAX_POOL_2D": (100, 0),
        "AVERAGE_POOL_2D": (45, 0),
        "MAX_POOL_2D": (40, 0),
    }


@pytest.mark.parametrize(
    ("op", "functions", "expected"),
    [
        ("RESHAPE", [], (None, None)),
        ("CONV_2D", [], ("reference", None)),
        ("CONV_2D", ["esp_nn_conv_s8"], ("esp-nn", None)),
        ("CONV_2D", ["xa_nn_conv2d"], ("vendor", None)),
        ("CONV_2D", ["arm_convolve_s8"], ("cmsis-nn", None)),
        ("CONV_2D", ["arm_nn_depthwise_conv_nt_t_s8"], ("cmsis-nn", "mve")),
        ("CONV_2D", ["arm_nn_mat_mult_kernel_row_offset_s8_s16"], ("cmsis-nn", "plain")),
        ("CONV_2D", ["arm_s8_to_s16_unordered_with_offset"], ("cmsis-nn", "dsp")),
    ],
)
def test_kernel_set(tmp_path, op, functions, expected):

    rows = [(f".text.{name}", 8, f"{TFLM}({name}.o)") for name in functions]
    text = section(".text", FLASH, INVOKE, register(op, f"{TFLM}(kernel.o)"), *rows)
    discarded = "Discarded input sections\n\n .text.unused   0x00000000        0x6 a.o\n"
    footprint = attribute(image_of(tmp_path, gnu_map(text, head=discarded)))
    assert (footprint.kernels, footprint.simd) == expected
    # Without garbage collection, functions are linked that the variant never calls.
    assert footprint_of(tmp_path, text).simd is None


def test_user_components(tmp_path):
    footprint = code(
        tmp_path,
        (".text.uart", 1, "build/drivers/uart.o"),
        (RESOLVER, 2, "build/drivers/uart.o"),
        (".rodata.g_model", 400, "build/drivers/uart.o"),
        (".text.x", 4, "build/mydrivers/uart.o"),
        (".text.task", 8, "lib/libfreertos.a(tasks.o)"),
        (".text._ZN3dsp3firEv", 16, "build/drivers/adc.o"),
        (".text", 32, "libc.a(printf.o)", "iprintf", "printf"),
        components=[
            Component("drivers", objects=("drivers/*.o",)),
            Component("rtos", archives=("libfreertos.a",)),
            Component("signal", symbols=("dsp::*", "iprintf")),
            Component("absent", objects=("radio.o",)),
        ],
    )
    assert [(c.name, c.flash) for c in footprint.components] == [
        ("resolver", 2),
        ("model", 400),
        ("application", 4),
        ("drivers", 1),
        ("rtos", 8),
        ("signal", 48),
    ]


def test_statics_of_one_name_in_files_of_one_name_stay_apart(tmp_path):
    files = ["a/src/util.o", "b/src/util.o", "main.o"]
    footprint = code(tmp_path, *[(".text.init", 4, file) for file in files])
    assert [row.object for row in contributors(footprint, "application")] == files


def firmware(tmp_path, constants, variables, runtime=(INVOKE,), **hints):
    flash = section(
        ".text", FLASH, *runtime, *[(f".rodata.{n}", size, "a.o") for n, size in constants.items()]
    )
    ram = section(".bss", RAM, *[(f".bss.{name}", size, "a.o") for name, size in variables.items()])
    return footprint_of(tmp_path, flash, ram, **hints)


def test_generated_symbols_are_not_guesses(tmp_path):
    constants, variables = {"_ZN3kws10kModelDataE": 500, "g_model": 900}, {"_ZN3kws5arenaE": 2048}
    for models, owner in (([], None), ([ModelSymbols("kws")], "kws")):
        footprint = firmware(tmp_path, constants, variables, models=models)
        found = [
            (b.address, b.size, b.region, b.model, b.guessed) for b in footprint.models + footprint.arenas
        ]
        assert found == [(FLASH + 100, 500, "FLASH", owner, False), (RAM, 2048, "RAM", owner, False)]
        assert footprint.notes == ()


def test_named_symbols(tmp_path):
    model = ModelSymbols("kws", model="weights", arena="pool")
    footprint = firmware(
        tmp_path, {"weights": 500}, {"_ZZ5setupvE4pool": 300, "tensor_arena": 999}, models=[model]
    )
    assert (sizes(footprint)["model"], sizes(footprint)["arena"]) == ((500, 0), (0, 300 + 999))
    assert [(a.size, a.model) for a in footprint.arenas] == [(300, "kws"), (999, None)]


def test_a_named_symbol_must_be_there_and_unique(tmp_path):
    with pytest.raises(BudgetError, match=r"no array named 'weigths'.*Did you mean 'weights'"):
        firmware(tmp_path, {"weights": 500}, {}, models=[ModelSymbols("kws", model="weigths")])
    with pytest.raises(BudgetError, match=r"ambiguous.*a::pool, b::pool"):
        firmware(
            tmp_path, {}, {"_ZN1a4poolE": 200, "_ZN1b4poolE": 200}, models=[ModelSymbols("m", arena="pool")]
        )


def test_two_models_can_share_one_arena(tmp_path):
    models = [ModelSymbols("a", arena="pool"), ModelSymbols("b", arena="pool")]
    footprint = firmware(tmp_path, {}, {"pool": 300}, models=models)
    assert ([arena.model for arena in footprint.arenas], sizes(footprint)["arena"]) == (["a", "b"], (0, 300))


def test_guesses_are_reported(tmp_path):
    footprint = firmware(tmp_path, {"sine_model": 500, "sine_model_len": 4}, {"arena": 300, "arena_size": 4})
    assert (sizes(footprint)["model"], sizes(footprint)["arena"]) == ((500, 0), (0, 300))
    assert sum("was guessed" in note for note in footprint.notes) == 2


def test_an_array_of_the_models_size_beats_a_likely_name(tmp_path):
    footprint = firmware(
        tmp_path, {"blob": 500, "model_labels": 200}, {}, models=[ModelSymbols("m", size=500)]
    )
    assert [model.symbol for model in footprint.models] == ["blob"]


def test_likely_names_mean_nothing_without_tflm(tmp_path):
    footprint = firmware(tmp_path, {"mesh_models": 500}, {"main_arena": 300}, runtime=())
    assert list(sizes(footprint)) == ["application"]


def test_a_size_that_the_map_only_implies_is_reported(tmp_path):
    footprint = footprint_of(tmp_path, section(".bss", RAM, (".bss", 2048, "a.o", "tensor_arena")))
    assert "2,048 B may be too much" in footprint.notes[0]


def test_a_pointer_is_no_arena(tmp_path):
    footprint = firmware(tmp_path, {}, {"tensor_arena": 4, "tensor_arena_size": 4})
    assert [(arena.symbol, arena.pointer_only) for arena in footprint.arenas] == [("tensor_arena", True)]
    assert "arena" not in sizes(footprint)
