"""What is read off Thumb code, against the source and the compiler's own figures."""

import functools

import pytest

from budget.emulate.finished import thumb
from budget.linkmap.executable import read_executable
from tests.emulate import tiny
from tests.emulate.boot.builder import CORES, HERE, compiled, frames, needs_compiler

pytestmark = [
    needs_compiler,
    pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"]),
    pytest.mark.parametrize("core", ["m0plus", "m4f"]),
]


@functools.cache
def shapes(core, level):
    """The program, its functions by name, and their frames."""
    path = compiled(HERE / "shapes.cc", core, level)
    elf = path.with_suffix(".elf")
    tiny.tool("arm", "g++", *CORES[core], "-nostdlib", "-Wl,-e,Take", path, "-lgcc", "-o", elf)
    program = read_executable(elf)
    return program, {each.name: each for each in program.functions}, frames(path)


def constants(core, level, name, callee="Take"):
    """Those of the function's first call of `callee`."""
    program, functions, _ = shapes(core, level)
    listed = thumb.instructions(program, functions[name])
    call = next(each for each in listed if each.is_call and each.target == functions[callee].address)
    return thumb.constants_at(program, functions[name], call.address + 4)


def test_frames_are_the_compilers(core, level):
    program, functions, sizes = shapes(core, level)
    assert {name: thumb.frame_size(program, functions[name]) for name in sizes} == sizes
    assert sizes["Frame70000"] > 70000


def test_only_an_endless_function_cannot_return(core, level):
    program, functions, sizes = shapes(core, level)
    assert [name for name in sizes if not thumb.can_return(program, functions[name])] == ["Endless"]


def test_a_constant_argument_is_found_however_it_is_loaded(core, level):
    sizes = 200, 300, 2048, 9001, 65535, 100003
    assert [size for size in sizes if size not in constants(core, level, f"Constant{size}")] == []
    assert 9001 in constants(core, level, "OnTheStack", "TakeSix")


def test_an_argument_that_is_chosen_or_computed_is_no_constant(core, level):
    for name in ("Chosen", "ChosenSmall", "Added", "Scaled"):
        assert not constants(core, level, name) & {100, 200, 2048, 9001}, name
