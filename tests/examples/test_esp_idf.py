"""The ESP-IDF component, in an imitation of that SDK's build, whose image is a copy of an Arm program."""

import re

import pytest

from budget.installed import FILES
from tests.examples.builds import CROSS_CMAKE, SMALL_CONFIG, SmallCMake
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

COMPONENT = FILES["esp-idf"]
SDK = f"""
    function(idf_build_get_property variable name)
      set(${{variable}} "${{IDF_${{name}}}}" PARENT_SCOPE)
    endfunction()
    function(idf_component_get_property variable component name)
      set(${{variable}} __idf_${{component}} PARENT_SCOPE)
    endfunction()
    function(fail_at_build_time target text)
      add_custom_target(${{target}} ALL COMMAND echo "${{text}}" COMMAND false VERBATIM)
    endfunction()
    set(IDF_EXECUTABLE fw.elf)
    set(IDF_PROJECT_DIR "${{CMAKE_SOURCE_DIR}}")
    set(IDF_SDKCONFIG "${{CMAKE_SOURCE_DIR}}/sdkconfig")
    set(IDF_SDKCONFIG_CMAKE "${{CMAKE_SOURCE_DIR}}/sdkconfig.cmake")
    include(sdkconfig.cmake)
    include("{COMPONENT.as_posix()}/project_include.cmake")

    add_library(__idf_main STATIC main.cc)
    add_library(idf::main ALIAS __idf_main)
    add_executable(fw.elf empty.cc)
    target_link_libraries(fw.elf PRIVATE idf::main "-Wl,--Map=${{CMAKE_BINARY_DIR}}/fw.map")
    add_custom_command(OUTPUT fw.bin COMMAND cp fw.elf fw.bin DEPENDS fw.elf)
    add_custom_target(${{WRITER}} DEPENDS fw.bin)
    if(NOT TARGET gen_project_binary)
      add_custom_target(gen_project_binary DEPENDS ${{WRITER}})
    endif()
    add_custom_target(app ALL DEPENDS gen_project_binary)
    foreach(user flash app-flash merge-bin)
      add_custom_target(${{user}} COMMAND touch ${{user}}.done DEPENDS app)
    endforeach()
    add_custom_target(uf2 COMMAND touch uf2.done)
"""
USERS = ("flash", "app-flash", "merge-bin", "uf2")


def project_with(folder, **changes):
    """A project whose Kconfig has the component's defaults, but for `changes`."""
    project = SmallCMake(folder, "Ninja", SDK, head=CROSS_CMAKE)
    defaults = re.findall(r'(?s)config (\w+).*?default "?(\w*)', (COMPONENT / "Kconfig").read_text())
    settings = (f'set(CONFIG_{name} "{value}")\n' for name, value in (dict(defaults) | changes).items())
    project.write("sdkconfig.cmake", "".join(settings))
    project.write("empty.cc", "")
    return project


def made(project):
    return {path.name for pattern in ("*.done", "fw.bin") for path in (project / "build").glob(pattern)}


@pytest.mark.parametrize("writer", ["gen_project_binary", "gen_fw_binary"], ids=["5", "6"])
def test_no_image_is_made_or_flashed_without_a_pass(tmp_path, writer):
    project = project_with(tmp_path, BUDGET_VARIANT="tight")
    project.write("budget.yaml", SMALL_CONFIG + "variants: {tight: {limits: {total: {flash: 100}}}}")
    project.configure(f"-DWRITER={writer}")
    assert "FAILED: total Flash" in project.build("--target", *USERS, "--", "-k", "0", passes=False)
    assert not made(project) and project.report("build/budget/report.json")["ok"] is False

    project.edit("budget.yaml", "100", "50K")
    assert project.steps("--target", *USERS) >= {"Checking"}
    assert len(made(project)) == len(USERS) + 1
    assert not project.steps()


@pytest.mark.parametrize(
    ("changes", "lost", "message"),
    [
        ({}, "budget.yaml", "Run 'budget init'"),
        ({}, "net.tflite", "cannot read the model"),
        ({"BUDGET_COMPONENT": "mian"}, None, "CONFIG_BUDGET_COMPONENT is 'mian'"),
    ],
)
def test_a_fault_stops_the_build_and_not_the_menu(tmp_path, changes, lost, message):
    project = project_with(tmp_path, **changes)
    if lost:
        (project / lost).unlink()
    project.configure("-DWRITER=gen_project_binary")
    assert message in project.build("--target", "flash", passes=False)
    assert not made(project)


@pytest.mark.parametrize(("switch", "flags"), [("", []), ("y", ["-DBOOTLOADER_BUILD=1"])])
def test_it_stands_aside_when_off_and_for_the_boot_loader(tmp_path, switch, flags):
    project = project_with(tmp_path, BUDGET=switch)
    project.configure("-DWRITER=gen_project_binary", *flags)
    assert "_budget" not in project.run("ninja", "-C", "build", "-t", "targets", "all").replace(
        str(tmp_path), ""
    )
