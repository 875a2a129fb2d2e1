"""Tables made from a library, against what the linker really keeps of it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from budget import api
from budget.config import load_config
from budget.cores import CORES
from budget.errors import BudgetError
from budget.forecast.calibration import calibrate
from budget.forecast.table import by_component, total
from budget.forecast.table_file import read_table
from budget.forecast.toolchain import link_libraries
from tests.libraries import SOURCES, build_library, link, tool, uses
from tests.projects import run
from tests.support import ROOT, needs_cross_compiler, needs_tflm

pytestmark = needs_cross_compiler

SMALL = {name: SOURCES[name] for name in ("micro_interpreter", "tanh")}


@pytest.fixture(scope="module")
def table(library):
    return calibrate(library, version="v1")


@pytest.mark.parametrize(
    "names",
    [
        ["RELU"],
        ["SOFTMAX:INT8"],
        ["RELU", "SOFTMAX"],
        ["TANH", "MAX_POOL_2D"],
        ["RELU", "SOFTMAX", "SOFTMAX:INT8", "TANH", "MAX_POOL_2D"],
    ],
    ids="+".join,
)
def test_the_table_gives_what_the_linker_keeps(library, table, tmp_path, names):
    rows = {
        row.name: row for row in api.check(load_config(), link(tmp_path, uses(*names), library)).components
    }
    charges = list(table.charges(names))
    for name in ("interpreter", "allocator", "kernels", "resolver", "logging"):
        forecast = total(charge for charge in charges if charge.component == name)
        assert forecast == ((rows[name].flash, rows[name].sram) if name in rows else (0, 0)), name
    # The table adds the padding in front of each routine, and the hook for the interpreter's destructor.
    assert 0 <= by_component(charges)["libraries"] - rows["libraries"].flash < 120


def test_shared_code_counts_once(table):
    relu, softmax, both = (
        total(table.charges(names, linked=())).flash for names in (["RELU"], ["SOFTMAX"], ["RELU", "SOFTMAX"])
    )
    assert relu + softmax - both > 2000 + 800 + 60  # the shared table, the inline function's, the message


def test_the_table_records_its_build(table):
    build = table.build
    assert (build.core, build.kernels, build.optimize) == ("cortex-m4f", "reference", "size")
    assert (build.tflm, build.c_library, build.logging, build.short_enums) == (
        "v1",
        "newlib-nano",
        True,
        True,
    )
    assert build.compiler.startswith("GCC ")


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m3", "cortex-m7", "cortex-m7dp", "cortex-m33"])
def test_the_core_and_options_are_read_from_the_objects(tmp_path, monkeypatch, core):
    quiet = {name: text.replace("MicroPrintf", "") for name, text in SMALL.items()}
    path = build_library(tmp_path, "-O2", "-fno-short-enums", sources=quiet, core=CORES[core].flags)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = api.calibrate(path, tmp_path / "table.json")
    build = report.forecast
    assert (build.core, build.optimize, build.logging, build.short_enums) == (core, "default", False, False)
    assert build.tflm.startswith("sha256:")
    assert "leaves out the C library" in report.notes[0]


def test_the_written_table_holds_no_symbol_and_reads_back(library, table, tmp_path):
    out = tmp_path / "table.json"
    assert api.calibrate(library, out, tflm_version="v1").files[0].status == "written"
    assert api.calibrate(library, out, tflm_version="v1").files[0].status == "current"
    assert read_table(out) == table
    assert not any(
        word in out.read_text() for word in ("_Z", "memcpy", "expf", "message", str(library.parent))
    )


@pytest.mark.parametrize("mode", ["rcsT", "rcS"], ids=["thin", "no index"])
def test_other_kinds_of_archive(library, table, tmp_path, mode):
    objects = [shutil.copy(library.parent / f"{name}.o", tmp_path) for name in SOURCES]
    tool("ar", mode, "other.a", *(Path(path).name for path in objects), cwd=tmp_path)
    assert calibrate(tmp_path / "other.a").groups == table.groups


def test_kernels_that_were_built_apart_must_be_named(tmp_path):
    call = 'extern "C" int arm_softmax_s8(float*); Kernel Register_SOFTMAX() { return arm_softmax_s8; }'
    path = build_library(tmp_path / "tflm", sources={**SMALL, "softmax": call})
    with pytest.raises(BudgetError, match=r"arm_softmax_s8.*--with-library"):
        calibrate(path)
    kernel = 'extern "C" int arm_softmax_s8(float* x) { static const char t[4000] = "x"; return t[int(*x)]; }'
    table = calibrate(path, libraries=[build_library(tmp_path / "nn", sources={"arm_softmax_s8": kernel})])
    assert table.build.kernels == "cmsis-nn"
    assert by_component(table.charges(["SOFTMAX"]))["kernels"] > 4000


def test_no_newlib_is_added_to_another_c_library():
    given = [Path("libpicolibc.a")]
    assert link_libraries(CORES["cortex-m4f"], given) == ("libpicolibc.a", given)


@pytest.mark.parametrize(
    ("flags", "sources", "message"),
    [
        (["-flto"], SMALL, "only LTO bytecode"),
        ([], {"tanh": SOURCES["tanh"]}, "not a whole TFLM library: it has no MicroInterpreter"),
        ([], {"micro_interpreter": SOURCES["micro_interpreter"]}, "it has no kernels"),
    ],
)
def test_a_library_that_cannot_be_used(tmp_path, flags, sources, message):
    with pytest.raises(BudgetError, match=message):
        calibrate(build_library(tmp_path, *flags, sources=sources))


def test_fat_lto_objects_will_do(tmp_path):
    assert calibrate(build_library(tmp_path, "-flto", "-ffat-lto-objects", sources=SMALL)).registrations == (
        "TANH",
    )


def test_a_stripped_library(library, tmp_path):
    tool("strip", "--strip-all", library, "-o", "bare.a", cwd=tmp_path)
    with pytest.raises(BudgetError, match="stripped of its symbols"):
        calibrate(tmp_path / "bare.a")


def test_damage_gets_an_error(library, tmp_path):
    data, path = library.read_bytes(), tmp_path / "damaged.a"
    start = data.index(b"\x7fELF")
    for content, message in (
        (data[start:], "not a static library"),
        (data[:-100], "truncated or damaged"),
        (
            data[: start + 32] + b"\xff" * 4 + data[start + 36 :],
            "micro_interpreter.o: the object is truncated",
        ),
        (data[: start + 4] + b"\x02" + data[start + 5 :], "64-bit code|damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(BudgetError, match=message):
            calibrate(path)


def test_no_other_file_is_replaced(library):
    with pytest.raises(BudgetError, match="not a forecast table"):
        api.calibrate(library, library)


@needs_tflm
def test_every_op_of_a_real_library_has_its_parser():
    table = calibrate(Path(os.environ["TFLM_LIB"]))
    builtin = [name for name in table.registrations if name.isupper()]
    bare = {name for name in builtin if not by_component(table.charges([name], linked=()))["resolver"]}
    assert bare <= {"CIRCULAR_BUFFER", "TFLM_DECODE"}


def test_the_script_names_each_table_after_its_build(tmp_path):
    library = build_library(tmp_path)
    command = sys.executable, "-m", "scripts.make_tables", "--tflm-version", "v9", "--out", tmp_path, library
    assert run(*command, cwd=ROOT).returncode == 0
    assert read_table(tmp_path / "cortex-m4f_reference_size_logging.json") == calibrate(library, version="v9")
    assert "another library also gives" in run(*command, library, cwd=ROOT).stdout
