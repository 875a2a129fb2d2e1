"""The names in the tflite-micro wheel's own binary. Raising the pinned wheel shows a rename here."""

import re

import pytest
from elftools.elf.elffile import ELFFile

from budget.emulate.finished.names import Names
from budget.evidence.linked_names import read_age
from budget.footprint.classify import classify
from budget.footprint.kernels import registered_op
from budget.installed import FILES
from budget.linkmap.executable import Executable
from budget.linkmap.image import LTO
from budget.linkmap.listing import Symbol
from budget.symbols import plain_name, tflm_name
from budget.target import OCTOBER_2026, Target
from budget.tflm.ops import KERNELS
from tests import wheel

# By a word in a function's name, whatever its namespace is.
OWNERS = {
    r"\bMicroInterpreter\w*::|MicroResourceVariables::": "interpreter",
    r"(Micro|Buffer)Allocator::|MemoryPlanner::|AllocationInfoBuilder::": "allocator",
    r"::Parse[A-Z]|MicroMutableOpResolver": "resolver",
    r"^MicroPrintf|^DebugLog": "logging",
    r"::Register_|::reference_ops::|::tensor_utils::|::CalculateOpData": "kernels",
}


@pytest.fixture(scope="module")
def functions():
    with wheel.binary().open("rb") as stream:
        symbols = ELFFile(stream).get_section_by_name(".symtab").iter_symbols()
        return [
            Symbol(each["st_value"], each["st_size"], each.name)
            for each in symbols
            if each["st_info"]["type"] == "STT_FUNC" and each["st_size"]
        ]


def owner(symbol):
    """By the name alone, as in a link with LTO."""
    return classify("", LTO, ".text", symbol.name, in_tflm=False).component


@pytest.mark.parametrize(("pattern", "component"), OWNERS.items())
def test_each_name_goes_to_its_component(functions, pattern, component):
    named = [each for each in functions if re.search(pattern, plain_name(each.name))]
    assert sum(each.size for each in named) > 100
    assert {plain_name(each.name) for each in named if owner(each) != component} == set()


def test_every_registration_is_of_a_known_op(functions):
    names = {name for each in functions if "::Register_" in (name := tflm_name(each.name))}
    ops = {name: registered_op(name) for name in names - {"tflite::Register_L2NORM_REF"}}
    assert [name for name, op in ops.items() if op is None] == []
    assert set(ops.values()) == KERNELS.keys()


def test_the_names_show_the_newest_release(functions):
    release, _ = read_age(" ".join(each.name for each in functions), lambda name: False, Target())
    assert release.value == OCTOBER_2026


def test_a_run_finds_its_functions_and_the_keep_file_names_them(functions):
    names = Names(Executable((), {}, tuple(sorted(functions)), (), "", 0, ()))
    assert len(names.constructors) == 2 and names.allocate and names.invoke
    assert any(each.name == "tflite::MicroAllocator::Create" for each in names.arena_takers)
    wanted = {each.address for each in (*names.constructors, *names.allocate, *names.invoke)}
    # A size_t is an unsigned long here, and an unsigned int on a microcontroller.
    kept = FILES["keep"].read_text().replace("Phj", "Phm").split()
    assert wanted <= {each.address for each in functions if f"--undefined={each.name}" in kept}
