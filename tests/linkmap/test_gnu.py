"""What GNU ld's rows mean."""

import pytest

from budget.linkmap.image import Kind, Reference
from tests.maps import FLASH, RAM, contributors, footprint_of, gnu_map, image_of, parts, section
from tests.support import attribute

CODE = section(".text", FLASH, (".text", 256, "main.o"))


def by_object(footprint):
    return {row.object: row.flash for row in contributors(footprint, "application")}


@pytest.mark.parametrize(
    ("file", "archive", "member"),
    [
        (
            r"C:\Program Files (x86)\Arm GNU\lib\libm.a(sin.o)",
            "C:/Program Files (x86)/Arm GNU/lib/libm.a",
            "sin.o",
        ),
        ("libx.a(copy (2).o)", "libx.a", "copy (2).o"),
        ("my [old] build (2)/main.o", "", "my [old] build (2)/main.o"),
        ("/tmp/ccAb12.ltrans0.ltrans.o", "", "(LTO)"),
    ],
)
def test_file_names(tmp_path, file, archive, member):
    (piece,) = image_of(tmp_path, gnu_map(section(".text", FLASH, (".text", 8, file)))).sections[0].pieces
    assert (piece.archive, piece.object) == (archive, member)


def test_a_pool_is_shared_in_proportion_to_what_each_source_put_in(tmp_path):
    rows = """
.rodata         0x08000000      0x104
 .rodata.a.str1.1
                0x08000000      0x100 a.o
                                 0x50 (size before relaxing)
 .rodata.b.str1.1
                0x08000100       0xf0 b.o
 .rodata.table  0x08000100        0x4 c.o
"""
    assert by_object(footprint_of(tmp_path, rows)) == {"a.o": 64, "b.o": 192, "c.o": 4}


def test_strings_that_were_merged_away_take_no_room(tmp_path):
    rows = """
.rodata         0x08000000       0x24
 .rodata.a.str1.1
                0x08000000       0x20 a.o
                                 0x30 (size before relaxing)
 .rodata.b.str1.1
                0x08000020       0x20 b.o
 .rodata.table  0x08000020        0x4 c.o
"""
    assert by_object(footprint_of(tmp_path, rows)) == {"a.o": 32, "c.o": 4}


def test_rows_that_no_object_wrote(tmp_path):
    rows = """
.text           0x08000000       0x98
 *(.text)
                0x08000000        0x4 LONG 0x8000100 _etext
 .text.__stub   0x08000004        0x8 linker stubs
 *fill*         0x0800000c        0x4 ff
 .text          0x08000090        0x8 a.o
"""
    footprint = footprint_of(tmp_path, rows)
    assert parts(footprint, "other") == {
        "written by the linker": (12, 0),
        "padding": (4, 0),
        "not listed in the map": (128, 0),
    }
    assert any("128 B" in note for note in footprint.notes)


def test_symbols_divide_a_section_and_assignments_do_not(tmp_path):
    rows = """
.text           0x08000000       0x30
 .text          0x08000000       0x30 a.o
                0x08000010                iprintf
                0x08000010                printf
                0x08000018                _marker = .
                0x08000020                A::operator=(A const&)
"""
    pieces = image_of(tmp_path, gnu_map(rows)).sections[0].pieces
    assert [(p.size, p.symbol, p.aliases, p.kind) for p in pieces] == [
        (16, "", (), Kind.INPUT),
        (16, "printf", ("iprintf",), Kind.INPUT),
        (16, "A::operator=(A const&)", (), Kind.INPUT),
    ]


def test_a_stack_that_the_script_adds_to_bss_is_reserved(tmp_path):
    rows = """
.bss            0x20000000      0x404
 .bss           0x20000000        0x4 a.o
                0x20000404                        . = (. + STACK_SIZE)
 *fill*         0x20000004      0x400
"""
    assert parts(footprint_of(tmp_path, CODE, rows), "reserved") == {"stack": (0, 1024)}


def test_a_load_address_that_the_next_section_reuses_stores_nothing(tmp_path):
    custom = section(".buffers", RAM, (".buffers", 512, "a.o"), load=FLASH + 256)
    data = section(".data", RAM + 512, (".data", 8, "a.o"), load=FLASH + 256)
    footprint = footprint_of(tmp_path, CODE, custom, data)
    assert (footprint.flash, footprint.sram, footprint.notes) == (264, 520, ())


def test_a_section_that_may_be_noload_counts_in_flash_and_says_so(tmp_path):
    footprint = footprint_of(tmp_path, CODE, section(".fast", RAM, (".fast", 512, "a.o"), load=FLASH + 256))
    assert footprint.flash == 768
    assert "512 B of RAM (.fast)" in footprint.notes[0]


def test_sections_for_tools_do_not_count_where_flash_is_at_zero(tmp_path):
    text = gnu_map(
        section(".vectors", 0, (".vectors", 64, "a.o")),
        section(".log_strings", 0, (".log_strings", 900, "a.o")),
        section(".debug_info", 0, (".debug_info", 5000, "a.o")),
        regions=[("FLASH", 0, 0x10000, "xr")],
        tail=section(".orphan", 0, (".orphan", 700, "a.o")),
    )
    assert attribute(image_of(tmp_path, text)).flash == 64


def test_reference_tables_in_any_language(tmp_path):
    long = "space::Type<unsigned int>::function(char const*, int) const"
    head = f"""Membres inclus

libc.a(puts.o)                main.o (puts)
My Libs (x86)/libx.a(long_member.o)
                              libc.a(puts.o) ({long})
libc.a(start.o)               (_start)
"""
    tail = f"""
Tableau des références

Symbole{"":43}Fichier
{"puts":50}libc.a(puts.o)
{"":50}main.o
{long} ./My Libs/libx.a(b.o)
{"":50}a.o (symbol from plugin)
"""
    references = image_of(tmp_path, gnu_map(CODE, head=head, tail=tail)).references()
    assert references.inclusions == (
        Reference("libc.a(puts.o)", "puts", "main.o"),
        Reference("My Libs (x86)/libx.a(long_member.o)", long, "libc.a(puts.o)"),
        Reference("libc.a(start.o)", "_start", ""),
    )
    assert references.uses == (
        Reference("libc.a(puts.o)", "puts", "main.o"),
        Reference("./My Libs/libx.a(b.o)", long, "a.o"),
    )
