"""The CMake module in projects that are laid out as the SDKs lay theirs out."""

import json
import textwrap

import pytest

from tests.examples import builds
from tests.projects import chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

# How each asks for its map, and the file that this gives. Each program is in a folder of its own name.
SDKS = {
    "cubemx": ('string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,-Map=cube.map -Wl,--gc-sections")', "cube.map"),
    "pico": (
        "target_link_libraries(pico PRIVATE runtime)\nadd_library(runtime INTERFACE)\n"
        'target_link_options(runtime INTERFACE "LINKER:-Map=$<IF:$<BOOL:$<TARGET_PROPERTY:OUTPUT_NAME>>,'
        '$<TARGET_PROPERTY:OUTPUT_NAME>,$<TARGET_PROPERTY:NAME>>.elf.map")',
        "pico.elf.map",
    ),
    "idf": ('target_link_options(idf PRIVATE "-Wl,--Map=${CMAKE_BINARY_DIR}/an app.map")', "an app.map"),
    "zephyr": ("target_link_libraries(zephyr PRIVATE -Wl,-Map,zephyr_final.map)", "zephyr_final.map"),
}


def project(tmp_path, generator, script):
    """The example up to its program, then the module, then `script`."""
    example = builds.cmake(tmp_path, generator)
    chain("RELU").save(example / "../kws/kws.tflite")
    lines = (example / "CMakeLists.txt").read_text().splitlines(keepends=True)
    head = "".join(line for line in lines if "(firmware)" not in line and '(firmware "' not in line)
    head = head.replace("target_link_options(firmware PRIVATE", "add_link_options(")
    example.write("CMakeLists.txt", head + textwrap.dedent(script))
    return example


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_map_that_an_sdk_asks_for_is_the_one_that_is_read(tmp_path, generator):
    script = "add_subdirectory(app)\nbudget_sources(app)\n"
    script += "".join(f"add_subdirectory({sdk})\nbudget_check({sdk})\n" for sdk in SDKS)
    example = project(tmp_path, generator, script)
    example.write("app/CMakeLists.txt", 'add_library(app STATIC "${kws}/main.cc")')
    for sdk, (request, _) in SDKS.items():
        program = f'add_executable({sdk} "${{kws}}/startup.c")\ntarget_link_libraries({sdk} PRIVATE app)\n'
        example.write(f"{sdk}/CMakeLists.txt", program + request)
    example.run("cmake", "-B", "build")
    example.build()
    for sdk, (_, name) in SDKS.items():
        report = json.loads((example / f"build/{sdk}.report.json").read_text())
        assert report["ok"] and report["setup"]["map"] == name
    assert len(list((example / "build").rglob("*.map"))) == len(SDKS)

    # The library is declared in another folder than the rule that generates its code.
    model = chain("TANH")
    model.save(example / "../kws/kws.tflite")
    example.build("--target", "zephyr")
    assert model.bytes() in example.find("zephyr.elf").read_bytes()


def test_keywords_and_mistakes(tmp_path):
    script = """
        add_executable(firmware "${kws}/startup.c" "${kws}/main.cc")
        budget_sources(firmware CONFIG other.yaml OUT code OPTIONS --arena-size 8K)
        target_link_options(firmware PRIVATE -Wl,-Map=link.txt)
        budget_check(firmware CONFIG other.yaml MAP link.txt REPORT size.json OPTIONS --limit arena.sram=4K)
    """
    example = project(tmp_path, "Ninja", script)
    (example / "budget.yaml").rename(example / "other.yaml")
    example.run("cmake", "-B", "build")
    assert "8,192 of 4,096 B" in example.build(passes=False)
    assert example.report("build/size.json")["ok"] is False
    assert (example / "build/code/kws_arena.h").exists()

    for file, right, wrong, message in (
        ("other.yaml", "limits", "limtis", "Did you mean 'limits'?"),
        ("CMakeLists.txt", "OPTIONS --arena", "--arena", "flags go after OPTIONS"),
        ("CMakeLists.txt", "CONFIG other.yaml OUT code OPTIONS --arena-size 8K", "", "Run 'budget init'"),
        ("CMakeLists.txt", "budget_check(firmware", "budget_check(firmwear", "no target 'firmwear'"),
    ):
        before = (example / file).read_text()
        example.edit(file, right, wrong)
        assert message in " ".join(example.run("cmake", "-B", "build", passes=False).split())
        example.write(file, before)
