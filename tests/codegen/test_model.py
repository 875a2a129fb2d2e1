"""The model array and the arena, as they come out of the cross compiler."""

import pytest
from elftools.elf.elffile import ELFFile

from budget.codegen.arena import arena_header
from budget.codegen.model import model_header, model_source
from budget.errors import BudgetError
from budget.target import Target
from tests.projects import CORTEX_M4, chain, run
from tests.support import compute_arena, needs_cross_compiler

WRITABLE = 1


def section_of(symbol, source, standard="c++11"):
    """The name and header of the section in which `source` defines `symbol`, and the symbol's bytes."""
    flags = [*CORTEX_M4, f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    done = run("arm-none-eabi-gcc", *flags, "-c", source.name, "-o", "out.o", cwd=source.parent)
    assert done.returncode == 0, done.stdout
    with source.with_name("out.o").open("rb") as stream:
        elf = ELFFile(stream)
        (entry,) = elf.get_section_by_name(".symtab").get_symbol_by_name(symbol)
        section = elf.get_section(entry["st_shndx"])
        return section.name, section.header, section.data()[entry["st_value"] :][: entry["st_size"]]


@needs_cross_compiler
@pytest.mark.parametrize(("section", "expected"), [(None, ".rodata"), (".qspi", ".qspi")])
def test_the_array_holds_the_model_and_is_const_and_aligned(tmp_path, section, expected):
    data = bytes(range(256)) + b"odd"
    (tmp_path / "net_model.h").write_text(model_header("net", data))
    (tmp_path / "net_model.cc").write_text(model_source("net", data, section=section))
    name, header, content = section_of("_ZN3net10kModelDataE", tmp_path / "net_model.cc")
    assert (name, content, header.sh_addralign, header.sh_flags & WRITABLE) == (expected, data, 16, 0)


@needs_cross_compiler
@pytest.mark.parametrize(("section", "expected"), [(None, ".bss"), (".ccm", ".ccm")])
@pytest.mark.parametrize(
    ("file", "standard", "symbol"), [("a.cc", "c++11", "_ZN3net5arenaE"), ("a.c", "c11", "net_arena")]
)
def test_the_arena_is_defined_with_its_size_and_alignment(
    tmp_path, section, expected, file, standard, symbol
):
    arena = compute_arena(chain("RELU").graph(), Target())
    (tmp_path / "net_arena.h").write_text(arena_header("net", arena, Target(), size=4096, section=section))
    (tmp_path / file).write_text('#include "net_arena.h"\nNET_DEFINE_ARENA;\n')
    name, header, content = section_of(symbol, tmp_path / file, standard)
    assert (name, len(content), header.sh_addralign) == (expected, 4096, 16)


def test_a_section_name_cannot_carry_code():
    with pytest.raises(BudgetError, match="not a valid section name"):
        model_source("net", b"x", section='a"))) int x; //')
