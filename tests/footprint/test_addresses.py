"""What lies at an address of a link."""

import pytest

from budget import api
from budget.config import load_config
from budget.errors import BudgetError
from budget.linkmap.executable import read_executable
from budget.report import render
from tests.bake import test_gate as baked
from tests.maps import FLASH, RAM, TFLM, gnu_map, section
from tests.support import needs_cross_compiler

TEXT = section(
    ".text",
    FLASH,
    (".text.main", 16, "main.o"),
    (".text._ZN6tflite16MicroInterpreter6InvokeEv", 48, f"{TFLM}(micro_interpreter.o)"),
    (".text._ZN6tflite16Register_CONV_2DEv", 16, f"{TFLM}(conv.o)"),
    (".text.arm_convolve_s8", 160, f"{TFLM}(arm_convolve_s8.o)"),
    (".text", 12, "radio.o", "ble_send"),
    4,
)
DATA = section(".data", RAM, (".data.table", 8, "main.o"), load=FLASH + 256)


@pytest.fixture
def why(tmp_path):
    (tmp_path / "app.map").write_text(gnu_map(TEXT, DATA))
    return lambda name, **more: api.why(name, tmp_path / "app.map", **more)


@pytest.mark.parametrize("spelling", ["{:#x}", "0X{:08X}", "{:08x}", "{:#x}:0x3ffb0000"])
@pytest.mark.parametrize("thumb", [0, 1])
def test_code_has_a_function_an_op_and_a_component(why, spelling, thumb):
    report = why(spelling.format(FLASH + 80 + 30 + thumb))
    site = report.why.site
    assert (site.symbol, site.offset, site.ops, site.component) == (
        "arm_convolve_s8",
        30,
        ("CONV_2D",),
        "kernels",
    )
    assert "op CONV_2D component kernels" in " ".join(render(report, "text").split()) and not report.notes


def test_the_edges_of_a_function(why):
    sites = [why(hex(FLASH + offset)).why.site for offset in (15, 16, 17, 252)]
    assert [(each.component, each.offset, each.is_code) for each in sites] == [
        ("application", 14, True),
        ("interpreter", 0, True),
        ("interpreter", 0, True),
        ("other", 0, False),
    ]


@pytest.mark.parametrize("base", [RAM, FLASH + 256])
def test_data_keeps_an_odd_offset_where_it_runs_and_where_it_is_stored(why, base):
    site = why(hex(base + 3)).why.site
    assert (site.symbol, site.offset, site.is_code) == ("table", 3, False)


def test_the_users_components_count_and_a_static_function_may_hide(why, tmp_path):
    (tmp_path / "budget.yaml").write_text("components: {radio: {objects: radio.o}}")
    report = why(hex(FLASH + 245), config=load_config(tmp_path / "budget.yaml"))
    assert (report.why.site.symbol, report.why.site.component) == ("ble_send", "radio")
    assert "static functions" in report.notes[0]


@pytest.mark.parametrize(
    ("address", "words"),
    [(FLASH + 4096, "leaves free"), (0xFFFF_FFF9, "stacked frame"), (1 << 60, "nothing at")],
)
def test_an_address_outside_the_link_is_refused(why, address, words):
    with pytest.raises(BudgetError, match=words):
        why(hex(address))


@needs_cross_compiler
@pytest.mark.parametrize("suffix", [".map", ".elf"])
def test_a_baked_models_copy_has_its_originals_name_and_op(suffix):
    elf = baked.firmware()
    copies = [each for each in read_executable(elf).functions if ".baked." in each.name]
    sites = [api.why(hex(each.address | 1), elf.with_suffix(suffix)).why.site for each in copies]
    assert all(site.is_copy and not site.offset and ".baked." not in site.symbol for site in sites)
    assert ("kernels", ("RELU",)) in {(site.component, site.ops) for site in sites}


@needs_cross_compiler
def test_a_baked_models_layers_add_up():
    (row,) = baked.check(baked.firmware(), more="limits: {instructions: 1G}").models
    assert row.baked and row.array == "net::kModelData" and 0 <= row.structure < row.bytes // 10
    assert all(each.flash > 0 for each in row.layers if each.op in ("CONV_2D", "FULLY_CONNECTED"))
    assert 0 < max(each.live for each in row.layers) <= row.arena.head
    assert 0.9 < sum(each.instructions for each in row.layers) / row.measurement.inference.instructions <= 1
