import pytest

from budget.config import Overrides, load_config
from budget.errors import BudgetError

FILE = """\
board: nrf52840
models: {kws: {path: kws.tflite, arena: {size: 30K}}}
limits: {total: {flash: 100K, sram: 40K}}
variants:
  Debug:
    logging: on
    specialise: off
    models: {kws: {arena: {margin: 1K}}}
    limits: {total: {flash: 200K}}
  release:
boards:
  nrf52840:
    logging: off
    limits: {total: {flash: 110K, sram: 41K}}
  rp2040:
    variants:
      debug: {limits: {total: {flash: 300K}}}
      trace: {run: off}
"""


@pytest.fixture
def load(tmp_path):
    def load(text=FILE, **flags):
        (tmp_path / "budget.yaml").write_text(text)
        return load_config(tmp_path / "budget.yaml", Overrides(**flags))

    return load


@pytest.mark.parametrize(
    ("flags", "variant", "flash", "sram"),
    [
        ({}, None, 110, 41),
        ({"variant": "debug"}, "Debug", 200, 41),
        ({"variant": "release"}, "release", 110, 41),
        ({"build_type": "DEBUG"}, "Debug", 200, 41),
        ({"build_type": "MinSizeRel"}, None, 110, 41),
        ({"build_type": "Debug", "variant": "release"}, "release", 110, 41),
        ({"variant": "debug", "board": "rp2040"}, "Debug", 300, 40),
        ({"variant": "debug", "limits": ("total.flash=1K",)}, "Debug", 1, 41),
    ],
)
def test_a_variant_comes_between_the_board_and_the_flags(load, flags, variant, flash, sram):
    config = load(**flags)
    assert config.variant == variant
    assert [config.limit("total", memory).amount // 1024 for memory in ("flash", "sram")] == [flash, sram]


def test_a_variant_changes_a_model_key_by_key(load):
    config = load(variant="debug")
    assert config.specialise == "off"
    (model,) = config.models
    assert (model.path.name, model.size, model.margin, config.logging) == ("kws.tflite", None, 1024, True)


def test_the_variants_are_those_of_the_file_and_of_the_board(load):
    assert load().variants == ("Debug", "release")
    assert load(board="rp2040").variants == ("Debug", "release", "trace")


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (FILE, {"variant": "debgu"}, "unknown variant 'debgu'.*Debug"),
        ("", {"variant": "debug"}, "under 'variants:'"),
        ("variants: {debug: {limits: {total: {flash: lots}}}}", {}, "variants.debug.limits.total.flash"),
        ("variants: {debug: {models: {kws: {shrink: on}}}}", {}, "no path"),
        ("variants: {debug: {core: cortex-m4}}", {}, "variants.debug.core: unknown key"),
        ("variants: {debug: , DEBUG: }", {}, "duplicate variant"),
        ("variants: {a/b: }", {}, "cannot be a variant's name"),
    ],
)
def test_a_fault_is_named_whether_or_not_its_variant_is_in_use(load, text, flags, words):
    with pytest.raises(BudgetError, match=words):
        load(text, **flags)
