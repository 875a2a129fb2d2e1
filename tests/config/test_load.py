import codecs
from pathlib import Path

import pytest

from budget.config import Overrides, load_config
from budget.config.settings import Component
from budget.errors import BudgetError
from budget.records.link import Bank
from budget.target import DeclaredOp, Target
from budget.units import Percent
from tests.support import EXAMPLE_MODEL, ROOT

CLEAN = """\
board: stm32f411
kernels: cmsis-nn
logging: off
models:
  kws:
    path: models/kws.tflite
    arena: {margin: 10%}
limits:
  total: {flash: 131072}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        path = tmp_path / "budget.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(path, Overrides(**overrides))

    return load


def limits(config):
    return {(limit.name, limit.memory): limit.amount for limit in config.limits}


def test_the_repositorys_own_file():
    config = load_config(ROOT / "budget.yaml")
    assert (config.board.name, config.logging, config.optimize) == ("stm32f411", False, "default")
    assert config.target == Target(kernels="cmsis-nn")
    assert config.models[0].path == EXAMPLE_MODEL
    limit = config.limit("kernels", "flash")
    assert "kernels:" in limit.file.read_text().splitlines()[limit.line - 1]


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "limits:\nmodels:\ntflm:\nboards:\n"])
def test_every_key_is_optional(load, text):
    config = load(text)
    assert (config.board, config.target, config.models, config.limits) == (None, Target(), (), ())


@pytest.mark.parametrize(
    "typed",
    [
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        (CLEAN + "# Gr\xf6\xdfe\n").encode("cp1252"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("  ", "\xa0\xa0"),
        CLEAN.replace("models/kws", "models\\kws"),
        CLEAN.replace("stm32f411", "STM32F411").replace("cmsis-nn", "CMSIS_NN").replace("off", "No"),
        CLEAN.replace("10%", "10 %").replace("131072", "128 kB"),
        CLEAN.replace("131072", "0131072"),
        CLEAN.replace("{flash: 131072}", "{<<: {flash: 1}, flash: 0x20000}"),
    ],
    ids=range(10),
)
def test_the_file_as_people_type_it(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("board: stm32f411\nlimts: {}", ["line 2", "limts", "Did you mean 'limits'?"]),
        ("limits:\n  kernals: {flash: 1K}", ["line 2", "Did you mean 'kernels'?"]),
        ("limits:\n  total: {ram: 1K}", ["line 2", "limits.total.ram", "Did you mean 'sram'?"]),
        ("limits:\n  total:\n    flash: 1K\n    flash: 2K", ["line 4", "duplicate key (first on line 3)"]),
        ("limits:\n  total: {flash: lots}", ["line 2", "'lots' is not a size"]),
        ("limits:\n  total: {flash: }", ["line 2", "value is missing"]),
        ("limits:\n  total:", ["line 2", "no limit is given"]),
        ("limits:\n  total: 128K", ["line 2", "flash, sram"]),
        ("limits:\n  flash: 128K", ["line 2", "total: {flash: SIZE}"]),
        ("limits:\n  CCM: 60K", ["line 2", "under 'regions:'"]),
        ("limits:\n  total: {flash: 131,072}", ["line 2", "A comma ends a value"]),
        ("limits:\n  total: {flash:128K}", ["line 2", "space after the colon"]),
        ("limits:\n  total: {flash: 120%}", ["line 2", "at most 100%"]),
        ("limits:\n\ttotal: {}", ["line 2", "tabs"]),
        ("limits: {total: {flash: 1K}\nboard: x", ["line 2", "from line 1"]),
        ("board: stm32f41", ["line 1", "unknown board", "Did you mean 'stm32f4"]),
        ("kernels: cmsis", ["Did you mean 'cmsis-nn'?"]),
        ("logging: maybe", ["neither on nor off"]),
        ("version: 2\nnew: key", ["reads version 1"]),
        ("- board", ["found a list"]),
        ("board: [a, b]", ["single value"]),
        ("{{board}}: x", ["single word"]),
        ("board: a\0", ["not text"]),
        ('models: {kws: "m\\kws.tflite"}', ["backslash"]),
        ('models: {kws: "m\\new.tflite"}', ["backslash"]),
        ("models: {my-kws: a.tflite}", ["line 1", "Call it 'my_kws'"]),
        ("models:\n  kws: a\n  KWS: b", ["line 3", "two models"]),
        ("models: {kws: {arena: {margin: 1}}}", ["no path"]),
        ("models: {kws: {path: a, arena: {margin: 1, size: 2}}}", ["only one"]),
        ("ops: {MINE: {header: a.h}}", ["without a registration"]),
        ("components: {kernels: {objects: a.o}}", ["built in"]),
        ("components: {radio: {}}", ["no patterns"]),
        ("components: {radio: {objects: *.o}}", ["Put quotes"]),
        ("boards:\n  nrf5284: {limits: {}}", ["line 2", "Did you mean 'nrf52840'?"]),
        ("boards:\n  rp2040: {}\n  RP2040: {}", ["line 3", "duplicate board"]),
        ("boards:\n  rp2040: {limits: {total: {flash: x}}}", ["line 2", "not a size"]),
        ("boards: {../up: {flash: 1K}}", ["cannot be a board's name"]),
        ("boards: {mine: {banks: {X: {length: 1K}}}}", ["kind of memory"]),
        ("boards: {mine: {flash: 0}}", ["zero"]),
        ("limits: &a {total: *a}", ["levels deep"]),
        ("a: " + "[" * 600, ["levels deep"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_place_and_fix(load, text, words):
    with pytest.raises(BudgetError) as caught:
        load(text)
    message = str(caught.value)
    assert "budget.yaml" in message and "\n" not in message and caught.value.fix
    assert [word for word in words if word not in message] == []


def test_a_flag_does_not_hide_a_fault_in_the_file(load):
    with pytest.raises(BudgetError, match="line 1"):
        load("kernels: cmsis", kernels="reference")


def test_a_board_overrides_the_file_and_a_flag_overrides_both(load):
    text = """
        kernels: cmsis-nn
        limits: {total: {flash: 1K, sram: 2K}, kernels: {flash: 3K}}
        boards:
          NRF52840: {kernels: reference, limits: {total: {flash: 40%}, kernels: {flash: none}}}
    """
    assert limits(load(text, board="rp2040"))["total", "flash"] == 1024
    nordic = load(text, board="nrf52840")
    assert nordic.target.kernels == "reference"
    assert limits(nordic) == {("total", "flash"): Percent(40), ("total", "sram"): 2048}
    flagged = load(text, board="nrf52840", kernels="vendor", limits=("total.flash=5", "regions.RAM=6"))
    assert flagged.target.kernels == "vendor"
    assert limits(flagged) == {("total", "flash"): 5, ("total", "sram"): 2048, ("RAM", None): 6}


@pytest.mark.parametrize(
    ("flags", "simd", "short_enums"),
    [
        ({}, "dsp", True),
        ({"board": "rp2040"}, "plain", True),
        ({"board": "apollo510"}, "mve", True),
        ({"board": "esp32s3"}, "plain", False),
        ({"board": "esp32s3", "core": "Cortex-M0+"}, "plain", True),
        ({"board": "apollo510", "simd": "dsp", "short_enums": False}, "dsp", False),
    ],
)
def test_the_core_sets_the_targets_defaults(flags, simd, short_enums):
    target = load_config(None, Overrides(**flags)).target
    assert (target.simd, target.short_enums) == (simd, short_enums)


def test_boards_of_the_users_own(load):
    text = """
        boards:
          mine: {core: cortex-m33, clock: 80 MHz, flash: 512K, sram: {origin: 0x20000000, length: 96K}}
          disco: {base: stm32f746, banks: {SDRAM: {memory: sram, origin: 0xC0000000, length: 8M}}}
          nrf52840: {flash: {origin: 0x27000, length: 800K}}
    """
    mine = load(text, board="MINE").board
    assert (mine.core.simd, mine.clock, mine.source) == ("dsp", 80_000_000, "declared")
    assert mine.banks == (Bank("FLASH", "flash", None, 524_288), Bank("RAM", "sram", 0x20000000, 98_304))
    disco = load(text, board="disco").board
    assert (disco.bank("sram").name, disco.capacity("sram")) == ("RAM", (336 + 8192) * 1024)
    assert load(text, board="nrf52840").board.bank("flash") == Bank("FLASH", "flash", 0x27000, 819_200)


def test_a_model_on_the_command_line_keeps_the_settings_of_its_name_or_path(load, tmp_path):
    text = "models: {kws: {path: a.tflite, arena: {size: 1K}}}"

    def only(**flags):
        (model,) = load(text, **flags).models
        return model.name, model.size

    assert only(models=(Path("my-net v2.tflite"),)) == ("my_net_v2", None)
    assert only(models=(Path("b.tflite"),), names=("kws",)) == ("kws", 1024)
    assert only(models=(tmp_path / "a.tflite",)) == ("a", 1024)
    assert only(margin="0") == ("kws", None)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ({"models": (Path("a/m.tflite"), Path("b/m.tflite"))}, "two models are called 'm'"),
        ({"models": (Path("a.tflite"),), "names": ("a", "b")}, "one name for each"),
        ({"margin": "5%"}, "no model"),
        ({"limits": ("flash=1K",)}, "kernels.flash=40K"),
        ({"limits": ("totl.flash=1K",)}, "Did you mean 'total'"),
        ({"core": "cortex-m5"}, "unknown core"),
    ],
)
def test_bad_flags(flags, fault):
    with pytest.raises(BudgetError, match=fault):
        load_config(None, Overrides(**flags))


def test_ops_and_components_read_the_same_from_the_file_and_from_flags(load):
    written = load("""
        ops: {my.op: {registration: my::Register(), persistent: 0, scratch: [1K, 16]}}
        components: {radio: {archives: libble.a, symbols: ["ble_*", "ll_*"]}}
    """)
    flagged = load(
        "",
        ops=("my.op.registration=my::Register", "my.op.persistent=0", "my.op.scratch=1K", "my.op.scratch=16"),
        components=("radio.archives=libble.a", "radio.symbols=ble_*", "radio.symbols=ll_*"),
    )
    assert written == flagged
    assert written.ops == {"my.op": DeclaredOp("my::Register", None, (), (1024, 16))}
    assert written.components == (Component("radio", (), ("libble.a",), ("ble_*", "ll_*")),)


@pytest.mark.parametrize(
    ("comment", "encoding"), [("モデル。", "shift_jis"), ("модель Ѓ", "cp1251"), ("模型亐", "gbk")]
)
def test_a_comment_may_be_in_any_code_page(tmp_path, comment, encoding):
    (tmp_path / "budget.yaml").write_bytes(f"board: rp2040  # {comment}\n".encode(encoding))
    assert load_config(tmp_path / "budget.yaml").board.name == "rp2040"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (text, "utf-8")
            for text in ("kws: \u20ac5.tflite", "kws: \u043c\u043e\u0434\u0435\u043b\u044c.tflite")
        ),
        ("kws: \u20ac5.tflite", "cp1252"),
        ("kws: \u043c\u043e\u0434\u0435\u043b\u044c.tflite", "utf-16"),
    ],
)
@pytest.mark.parametrize("first_line", ["", "# \u00a9 \u2122\n"])
def test_a_path_keeps_its_symbols(tmp_path, first_line, text, encoding):
    (tmp_path / "budget.yaml").write_bytes(f"{first_line}models:\n  {text}\n".encode(encoding))
    assert load_config(tmp_path / "budget.yaml").models[0].path.name == text.removeprefix("kws: ")


def test_a_file_that_ends_within_a_character_is_refused(tmp_path):
    (tmp_path / "budget.yaml").write_bytes("board: rp2040\n".encode("utf-16")[:-1])
    with pytest.raises(BudgetError, match="cut short"):
        load_config(tmp_path / "budget.yaml")
