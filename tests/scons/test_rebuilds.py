"""What BudgetedProgram runs again after each kind of change, and what it leaves alone."""

import re
import shutil

import pytest

from tests.projects import CONFIG, Project, chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

SCRIPT = """
elf = env.BudgetedProgram("firmware", ["main.cc", env.TflmSources("gen")])
env.Depends(elf, "extra.txt")
binary = env.Command("firmware.bin", elf, "arm-none-eabi-objcopy -O binary $SOURCES $TARGET")
"""
LIMITS = "limits: {total: {flash: 10K}, arena: {sram: 8K}}\n"
GATE = {"Checking report.json"}
CHECK = {"Writing report.json", *GATE}
LINK = {"Linking firmware.unchecked.elf", *CHECK}
RESOLVER, ARENA, MODEL = (f"Generating gen/net_{kind}.h" for kind in ("resolver", "arena", "model"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.small(tmp_path_factory.mktemp("built"), SCRIPT, CONFIG + LIMITS)
    project.write("extra.txt", "one")
    project.write("more.ld", "first = 1;")
    project.edit("link.ld", "ENTRY", "INCLUDE more.ld\nENTRY")
    assert project.steps("-j4") >= {RESOLVER, ARENA, MODEL, *LINK}
    return project


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built.folder, tmp_path / "a copy, with spaces"))


def test_a_null_build_runs_nothing_and_imports_nothing_heavy(project):
    heavy = {
        "yaml",
        "msgspec",
        "numpy",
        "tflite",
        "elftools",
        "tabulate",
        "budget.config",
        "budget.workflows",
    }
    report = f"\nimport atexit, sys\natexit.register(lambda: print(sorted({heavy} & set(sys.modules))))\n"
    project.write("SConstruct", (project / "SConstruct").read_text() + report)
    assert project.scons() == "scons: `.' is up to date.\n[]\n"


def test_a_failed_gate_keeps_failing_until_it_is_fixed(project):
    project.edit("budget.yaml", "flash: 10K", "flash: 100")
    (project / "firmware.bin").unlink()
    assert project.steps(status=2) == CHECK
    assert project.report()["ok"] is False
    # Whichever target is asked for.
    assert project.steps("firmware.elf", status=2) == GATE
    assert project.steps("firmware.bin", status=2) == GATE
    assert not (project / "firmware.bin").exists()
    project.edit("budget.yaml", "flash: 100", "flash: 10K")
    assert project.steps() == CHECK
    assert project.report()["ok"] is True


def test_undoing_a_change_that_failed_brings_the_old_firmware_back(project):
    before = (project / "firmware.elf").read_bytes()
    project.edit("main.cc", "int main", 'extern "C" const char table[20000] = {1}; int main')
    assert "Largest: application" in project.scons(status=2)
    assert (project / "firmware.elf").read_bytes() != before
    project.edit("main.cc", 'extern "C" const char table[20000] = {1}; ', "")
    project.scons()
    assert (project / "firmware.elf").read_bytes() == before
    assert project.report()["ok"] is True


def test_a_new_margin_reaches_the_header(project):
    before = (project / "gen/net_arena.h").read_text()
    project.edit("budget.yaml", "path: net.tflite", "path: net.tflite, arena: {margin: 2K}")
    assert project.steps() >= {ARENA, "Compiling main.o", *LINK}
    assert (project / "gen/net_arena.h").read_text() != before


def test_the_arena_limit_compiles_only_what_includes_the_header(project):
    project.edit("budget.yaml", "sram: 8K", "sram: 9K")
    assert project.steps() == {RESOLVER, ARENA, MODEL, "Compiling main.o", *CHECK}
    assert "NET_ARENA_LIMIT 9216" in (project / "gen/net_arena.h").read_text()


def test_a_new_model_reaches_everything(project):
    chain("RELU", "TANH", width=512).save(project / "net.tflite")
    assert project.steps() == {RESOLVER, ARENA, MODEL, "Compiling main.o", "Compiling gen/net_model.o", *LINK}
    assert "AddTanh" in (project / "gen/net_resolver.h").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("link.ld", "64K", "63K", LINK),
        ("more.ld", "first", "second", LINK),
        ("extra.txt", "one", "two", {"Linking firmware.unchecked.elf", *GATE}),
    ],
)
def test_an_input_of_the_link_relinks(project, file, old, new, expected):
    project.edit(file, old, new)
    assert project.steps() == expected


def test_a_deleted_map_is_made_again(project):
    (project / "firmware.map").unlink()
    assert project.steps() == {"Linking firmware.unchecked.elf"}
    assert (project / "firmware.map").exists()


def test_an_overflow_is_broken_down_and_leaves_no_stale_report(project):
    project.edit("link.ld", "LENGTH = 32K", "LENGTH = 1K")
    output = project.scons(status=2)
    assert re.search(r"region RAM is [\d,]+ B over .*net::arena", output, re.DOTALL)
    assert project.report()["ok"] is False
    project.edit("link.ld", "LENGTH = 1K", "LENGTH = 32K")
    project.scons()
    assert project.report()["ok"] is True


def test_clean_leaves_only_the_sources(project):
    project.scons("-c")
    left = {path.name for path in project.folder.rglob("*") if path.is_file()}
    sources = {"SConstruct", "budget.yaml", "link.ld", "more.ld", "main.cc", "net.tflite", "extra.txt"}
    assert {name for name in left if not name.startswith(".sconsign")} == sources


def test_a_damaged_memo_is_made_again(project):
    project.write(".sconsign.budget.json", '{"cut off')
    assert project.steps() == set()


@pytest.mark.parametrize("duplicate", [True, False])
def test_variant_dir_and_cache_dir(tmp_path, duplicate):
    script = f"""
        CacheDir("cache")
        SConscript("src/SConscript", variant_dir="out", duplicate={duplicate}, exports="env")
    """
    project = Project.small(tmp_path, script, "board: stm32f411\n" + LIMITS)
    project.write(
        "src/SConscript",
        """
        Import("env")
        Default(env.BudgetedProgram("firmware", ["main.cc", env.TflmSources("gen", "net.tflite")]))
        """,
    )
    for name in ("main.cc", "net.tflite"):
        (project / name).rename(project / "src" / name)
    project.scons("-j4")
    report = project.report("out/report.json")
    assert [model["name"] for model in report["models"]] == ["net"]
    shutil.rmtree(project / "out")
    assert project.steps() == {"Checking out/report.json"}
    assert project.report("out/report.json") == report
    assert (project / "out/firmware.map").exists()
    project.edit("budget.yaml", "flash: 10K", "flash: 100")
    project.scons(status=2)
    shutil.rmtree(project / "out")
    assert project.steps(status=2) == {"Checking out/report.json"}
