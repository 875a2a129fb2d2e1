"""An application and a library that disagree on TF_LITE_STATIC_MEMORY, as debug information shows it."""

import random

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.linkmap.elf_tables import ElfTables
from budget.linkmap.tensor_layouts import tensor_layouts
from tests.libraries import SOURCES, build_library, link, tool, uses
from tests.projects import run
from tests.support import needs_cross_compiler, needs_programs

pytestmark = needs_cross_compiler

MACRO = "-DTF_LITE_STATIC_MEMORY"
TENSOR = """
struct TfLiteTensor {
  int quantization, allocation_type;
#ifndef TF_LITE_STATIC_MEMORY
  int bytes, allocation, delegate, buffer_handle;
  bool data_is_stale;
#endif
  bool is_variable;
};
"""
COMMON = """
extern "C" int TfLiteIntArrayGetSizeInBytes(int size) { return size; }
#ifndef TF_LITE_STATIC_MEMORY
extern "C" int TfLiteIntArrayCreate() { return 1; }
extern "C" int TfLiteTensorReset() { return 2; }
#endif
"""


def reader(name):
    return f'{TENSOR}extern "C" bool {name}(TfLiteTensor* tensor) {{ return tensor->is_variable; }}\n'


def program(folder, application, library, *, gc=True, code=None, extra=""):
    """Link app.cc with a library, each compiled with its flags, and return the ELF."""
    sources = {**SOURCES, "common": COMMON + reader("Theirs") + extra}
    archive = build_library(folder / "lib", *library.split(), sources=sources)
    (folder / "app.cc").write_text(code or reader("Ours"))
    tool("g++", "-mcpu=cortex-m4", "-mfloat-abi=hard", *application.split(), "-c", "app.cc", cwd=folder)
    declared = 'extern "C" bool Ours(void*), Theirs(void*);'
    body = uses("RELU") + "sink = Ours(0) + Theirs(0);"
    link(folder, body, "app.o", archive, declarations=declared, gc=gc)
    return folder / "app.elf"


def faults(elf):
    report = api.check(load_config(None, Overrides(run=False)), elf.with_suffix(".map"), elf=elf)
    return " ".join(each.fault for each in report.causes or () if each.kind == "other-tflm")


def layouts(elf):
    return dict(tensor_layouts(ElfTables(elf.read_bytes())))


@pytest.mark.parametrize(
    ("application", "library", "words"),
    [
        ("-g", MACRO, "built with TF_LITE_STATIC_MEMORY, and app.cc compiled without it"),
        ("-g", f"-g {MACRO}", "built with TF_LITE_STATIC_MEMORY, and app.cc compiled without it"),
        (f"-g {MACRO}", "", "built without TF_LITE_STATIC_MEMORY, and app.cc compiled with it"),
        (f"-gdwarf-4 {MACRO}", "-g", "built without TF_LITE_STATIC_MEMORY, and app.cc compiled with it"),
        ("-gdwarf-4 -fdebug-types-section", MACRO, "compiled without it"),
        (f"-g {MACRO}", f"-g {MACRO}", None),
        ("-g", "-g", None),
        ("", MACRO, None),
    ],
)
def test_a_disagreement_fails(tmp_path, application, library, words):
    found = faults(program(tmp_path, application, library))
    assert words in found if words else not found


def test_two_layouts_fail_where_the_link_does_not_show_the_librarys(tmp_path):
    found = faults(program(tmp_path, "-g", f"-g {MACRO}", gc=False))
    assert "common.cc compiled with TF_LITE_STATIC_MEMORY, and app.cc without it" in found


def test_a_member_of_the_users_own_is_no_tensor(tmp_path):
    code = reader("Ours") + "struct Cache { bool data_is_stale; } cache;"
    assert layouts(program(tmp_path, f"-g {MACRO}", MACRO, code=code)) == {"app.cc": True}


def test_a_tflm_that_ignores_the_macro_is_not_held_to_it(tmp_path):
    moved = "namespace micro { struct MicroInterpreter { int F(); }; int MicroInterpreter::F() { return 1; }"
    moved += " int (MicroInterpreter::*volatile kept)(); int set = (kept = &MicroInterpreter::F, 1); }"
    elf = program(tmp_path, f"-g {MACRO}", "", extra=moved)
    assert (layouts(elf), faults(elf)) == ({"app.cc": True}, "")


@needs_programs("clang++")
@pytest.mark.parametrize("version", [4, 5])
def test_clangs_units(tmp_path, version):
    for name, flags in (("small", [MACRO]), ("large", [])):
        (tmp_path / f"{name}.cc").write_text(reader(name))
        flags = ["--target=thumbv7em-none-eabi", "-fno-exceptions", f"-gdwarf-{version}", *flags]
        assert run("clang++", *flags, "-c", f"{name}.cc", cwd=tmp_path).returncode == 0
    tool("ld", "small.o", "large.o", "--unresolved-symbols=ignore-all", "-o", "app.elf", cwd=tmp_path)
    assert layouts(tmp_path / "app.elf") == {"small.cc": True, "large.cc": False}


@pytest.mark.parametrize("compression", ["none", "zlib", "zlib-gnu"])
def test_compressed_and_damaged_sections(tmp_path, compression):
    elf = program(tmp_path, "-g", f"-g {MACRO}")
    tool("objcopy", f"--compress-debug-sections={compression}", elf, cwd=tmp_path)
    assert layouts(elf) == {"app.cc": False, "common.cc": True}
    data, chance = elf.read_bytes(), random.Random(1)
    tables = ElfTables(data)
    debug = [h for name, h in zip(tables.names(), tables.headers, strict=True) if "debug_" in name]
    counts = set()
    for _ in range(300):
        damaged, header = bytearray(data), chance.choice(debug)
        start = header.offset + chance.choice((0, chance.randrange(header.size)))
        damaged[start : start + 4] = chance.randbytes(4)
        counts.add(len(tensor_layouts(ElfTables(bytes(damaged)))))
    assert {0, 2} <= counts <= {0, 1, 2}
