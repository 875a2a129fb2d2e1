import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from budget.config import load_config
from budget.installed import FILES
from tests.maps import FLASH, RAM, gnu_map, kws_map, section
from tests.projects import chain
from tests.support import CORPUS, corpus_model, needs_corpus

SCRIPT = """
MEMORY {
  RAM (xrw)  : ORIGIN = 0x20000000, LENGTH = 64K
  CCM (rw)   : ORIGIN = 0x10000000, LENGTH = 16K
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
}
"""


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def array(data, spell="0x{:02x}".format):
    return f"const unsigned char g_model[] = {{{', '.join(map(spell, data))}}};"


def link(model_size=0, arena=4096):
    rows = [(".text.main", 1000, "main.o", "main")]
    rows += [(".rodata.g_model", model_size, "model.o", "g_model")] * bool(model_size)
    buffer = (".bss.tensor_arena", arena, "main.o", "tensor_arena")
    return gnu_map(section(".text", FLASH, *rows), section(".bss", RAM, buffer))


def written(path="budget.yaml"):
    """The settings, which the schema beside them accepts too."""
    schema = json.loads(Path(path).with_name("budget.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(Path(path).read_text(encoding="utf-8")), schema)
    return load_config(path)


def limits(config):
    return {f"{limit.name}.{limit.memory}": limit.amount for limit in config.limits}


@needs_corpus
@pytest.mark.parametrize(
    ("name", "kernels", "logging"), [("cmsis_min", "cmsis-nn", True), ("ref_strip_min", "reference", False)]
)
def test_a_real_link_gets_a_gate_that_passes_today_and_fails_on_growth(budget, name, kernels, logging):
    write("build/app.map", (CORPUS / f"kws-links/kws_{name}.map").read_bytes())
    shutil.copy(corpus_model("mlperf_kws_int8"), "wake word.tflite")
    result = budget("init --format json")
    config = written()
    assert result.status == 0 and [model.name for model in config.models] == ["wake_word"]
    assert (config.target.kernels, config.logging) == (kernels, logging)
    assert "Left out: kws.tflite, which the link does not hold." in result.json["notes"]
    for limit in result.json["limits"]:
        if limit["name"] != "arena":
            assert 0 <= limit["limit"] - limit["used"] * 1.1 < 1024
    assert budget("check build/app.map").status == budget("generate --out gen").status == 0
    assert budget("check", CORPUS / "kws-links/kws_ref_all.map").status == 1


def test_the_firmwares_map_is_told_from_newer_ones(budget):
    model = chain("RELU").bytes()
    write("src/model.cc", array(model))
    write("out/app.map", link(len(model)))
    os.utime("out/app.map", (1e9, 1e9))
    write("out/app.elf", "not of this link")
    write("out/bootloader.map", link())
    write("web/page.js.map", '{"version": 3}')
    assert budget("init --headroom 0").status == 0
    config = written()
    assert [model.path.name for model in config.models] == ["model.cc"]
    assert limits(config) == {
        "total.flash": 1000 + len(model),
        "total.sram": 4096,
        "model.flash": len(model),
        "arena.sram": 4096,
    }


@pytest.mark.parametrize("folder", ["build/app", "build/examples/app"])
def test_the_map_that_holds_the_model_is_taken_wherever_it_lies(budget, folder):
    model = chain("RELU").bytes()
    write("net.tflite", model)
    write(f"{folder}/fw.map", link(len(model)))
    os.utime(f"{folder}/fw.map", (1e9, 1e9))
    write("build/boot/fw.map", link())
    write("build/other/fw.map", link(len(model) + 4000))
    assert f"{folder}/fw.map was used" in budget("init").out
    assert [model.path.name for model in written().models] == ["net.tflite"]


def test_a_sample_counts_only_if_a_link_holds_it(budget):
    model = chain("RELU").bytes()
    write("examples/boot.map", link())
    write("examples/demo/net.tflite", model)
    write("examples/demo/unused.tflite", chain("RELU", "TANH").bytes())
    assert "No linker map was found" in budget("init").out
    Path("budget.yaml").unlink()
    write("examples/demo/fw.map", link(len(model)))
    budget("init")
    assert [model.path.as_posix() for model in written().models] == ["examples/demo/net.tflite"]


def test_it_names_a_guessed_arena_and_accepts_the_rest_one_by_one(budget):
    model = chain("RELU").bytes()
    write("net.tflite", model)
    write("app.map", link(len(model)))
    assert budget("init").status == 0
    config = written()
    assert config.models[0].arena_symbol == "tensor_arena"
    assert set(config.accept) == {"model-unseen:net", "kernels-unseen"}  # the second is of the whole link


def test_what_it_accepts_does_not_cover_a_later_model(budget):
    Path("kws.tflite").unlink()
    kws_map("app.map")
    assert budget("init").status == 0
    assert set(written().accept) == {"model-not-listed:g_model", "not-run:app.map"}
    write("app.map", Path("app.map").read_text().replace("g_model", "b_tflite"))
    assert budget("check app.map").status == 1


def test_of_several_trees_it_names_the_one_that_is_linked(budget):
    for name in ("old", "new"):
        write(f"lib/{name}/tensorflow/lite/micro/micro_mutable_op_resolver.h", "//")
    write("app.map", link().replace("main.o", "lib/new/main.o"))
    budget("init")
    assert written().tflm == Path("lib/new")


def test_an_arena_that_is_already_too_small_is_reported(budget):
    model = chain("RELU").bytes()
    write("net.tflite", model)
    write("app.map", link(len(model), arena=1024))
    result = budget("init")
    assert result.status == 1 and "below the minimum" in result.out
    assert limits(written())["arena.sram"] == 3072  # room for the generated one


def test_each_model_is_listed_once_and_other_peoples_are_not(budget):
    relu, tanh = chain("RELU").bytes(), chain("TANH").bytes()
    write("src/kws_data.h", array(Path("kws.tflite").read_bytes()))
    write("a/kws.cpp", array(relu, str).encode("utf-16"))
    write("b/modèle #2: x.tflite", tanh)
    write("lfs.tflite", "version https://git-lfs.github.com/spec/v1")
    for place in ("managed_components/x", ".git", "env"):
        write(f"{place}/sample.tflite", chain("ABS").bytes())
    write("env/pyvenv.cfg", "")
    write("lib/tflm/tensorflow/lite/micro/micro_mutable_op_resolver.h", "//")
    write("lib/tflm/tensorflow/lite/micro/models/sample.tflite", chain("NEG").bytes())
    budget("generate kws.tflite --shrink --out gen")
    result = budget("init")
    config = written()
    assert {model.name: model.path.as_posix() for model in config.models} == {
        "kws": "kws.tflite",
        "mod_le_2_x": "b/modèle #2: x.tflite",
        "kws_2": "a/kws.cpp",
    }
    assert config.tflm == Path("lib/tflm")
    assert (
        "Git LFS pointer" in result.out and "No linker map" in result.out and "Check 'kernels:'" in result.out
    )


@pytest.mark.parametrize(
    ("script", "flags", "board", "core"),
    [
        ("STM32F411CCUX_FLASH.ld", "", "stm32f411", "cortex-m4f"),
        ("link.ld", "", "custom", None),
        ("link.ld", "--core cortex-m0plus", "custom", "cortex-m0plus"),
    ],
)
def test_the_board_comes_from_the_linker_script(budget, script, flags, board, core):
    write(script, SCRIPT)
    write("sections.ld", "SECTIONS {}")
    assert ("No core is known" in budget(f"init {flags}").out) == (core is None)
    config = written()
    assert (config.board.name, config.core and config.core.name) == (board, core)
    assert [(bank.memory, bank.origin, bank.length) for bank in config.board.banks] == [
        ("flash", 0x0800_0000, 256 * 1024),
        ("sram", 0x2000_0000, 64 * 1024),
        ("sram", 0x1000_0000, 16 * 1024),
    ]


def test_scripts_that_disagree_are_not_chosen_between(budget):
    write("boot.ld", SCRIPT)
    write("app.ld", SCRIPT.replace("256K", "128K"))
    assert "disagree" in budget("init").out
    assert written().board is None


def test_an_esp_idf_project_is_not_sized_for_arm(budget):
    write("sdkconfig", 'CONFIG_IDF_TARGET_ARCH="xtensa"\nCONFIG_IDF_TARGET="esp32s3"\n')
    budget("init")
    assert written().board.name == "esp32s3" and not written().target.short_enums


def test_flags_settle_what_would_be_searched_for(budget):
    write("fw/other.tflite", chain("RELU").bytes())
    assert budget("init fw --model kws.tflite --name net --board nrf52840 --kernels cmsis-nn").status == 0
    config = written("fw/budget.yaml")
    ((name, path),) = ((model.name, model.path) for model in config.models)
    assert (name, path.samefile("kws.tflite")) == ("net", True)
    assert (config.board.name, config.target.kernels) == ("nrf52840", "cmsis-nn")


def test_an_empty_project_gets_a_file_to_fill_in(budget):
    Path("kws.tflite").unlink()
    assert "No model is listed" in budget("init").out
    assert written().limits == ()


def test_it_never_overwrites(budget):
    result = budget("init", config="# mine\n")
    assert result.status == 2 and "already there" in result.err and "init --update" in result.err
    assert budget("init --schema-only").status == 0
    assert Path("budget.yaml").read_text() == "# mine\n"
    assert Path("budget.schema.json").read_bytes() == FILES["schema"].read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("nowhere", "not a folder"),
        ("--model gone.tflite", "cannot read the model"),
        ("--map kws.tflite", "not a linker map"),
        ("--elf app.elf", "goes with a map"),
        ("--headroom lots", "is not a size"),
        ("--board stm32f41", "Did you mean"),
    ],
)
def test_a_mistake_leaves_nothing_behind(budget, flags, message):
    result = budget(f"init {flags}")
    assert result.status == 2 and message in result.err
    assert [path.name for path in Path().iterdir()] == ["kws.tflite"]
