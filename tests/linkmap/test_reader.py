"""Encodings, foreign formats and damaged maps."""

import random

import pytest

from budget.errors import BudgetError
from budget.footprint.why import trace
from tests.linkmap.samples import ARMLINK, IAR, LLD
from tests.maps import FLASH, RAM, TFLM, gnu_map, image_of, section, sizes
from tests.support import attribute

GNU = gnu_map(
    section(
        ".text",
        FLASH,
        (".text.main", 46, "Übung/main.o", "main"),
        2,
        (".text._ZN6tflite16Register_CONV_2DEv", 64, f"{TFLM}(conv.o)"),
        (".text", 32, "libc.a(printf.o)", "printf"),
    ),
    section(".data", RAM, (".data", 16, "Übung/main.o"), load=FLASH + 144),
    section(".bss", RAM + 16, (".bss.tensor_arena", 1024, "Übung/main.o"), load=FLASH + 160),
    head=f"Archive member included\n\nlibc.a(printf.o)              {TFLM}(conv.o) (printf)\n",
)
SAMPLES = pytest.mark.parametrize("text", [GNU, LLD, ARMLINK, IAR], ids=["gnu", "lld", "armlink", "iar"])


@SAMPLES
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp850"])
def test_encodings_and_crlf_change_no_figure(tmp_path, text, encoding):
    expected = sizes(attribute(image_of(tmp_path, text)))
    assert sizes(attribute(image_of(tmp_path, text.replace("\n", "\r\n").encode(encoding)))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x7fELF\x01\x01", "an ELF file"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite model"),
        (b"****\n     TI ARM Clang Linker PC v3.2.2\n", "TI linker"),
        (b"#  IAR Universal Linker V6.6\n", "IAR XLINK"),
        (b"\nDiscarded input sections\n\nMemory map\n\n.text 0x1000 0x10\n", "GNU gold"),
        (b"      VMA       Size Align Out     In      Symbol\n", "mold"),
        (b" app\n\n Preferred load address is 00400000\n", "Microsoft"),
        (b"# Path: a.out\n# Arch: arm64\n", "Apple"),
        (b'{"version":3,"sources":[]}', "source map"),
        (b"MEMORY\n{\n}\n", "linker script"),
        (b"hello\n", "not a linker map of any known format"),
        (gnu_map().encode(), "places nothing in memory"),
    ],
)
def test_refusals_name_what_the_file_is(tmp_path, content, message):
    with pytest.raises(BudgetError, match=message) as refusal:
        image_of(tmp_path, content)
    assert "firmware.map" in str(refusal.value)


@SAMPLES
def test_a_cut_map_is_refused_unless_it_lost_only_its_last_words(tmp_path, text):
    whole = sizes(attribute(image_of(tmp_path, text)))
    accepted = []
    for length in range(1, len(text), 7):
        try:
            assert sizes(attribute(image_of(tmp_path, text[:length]))) == whole
            accepted.append(length)
        except BudgetError:
            pass
    assert all(length > len(text) * 0.85 for length in accepted)


def test_a_map_cut_in_its_debug_sections_is_refused(tmp_path):
    debug = section(".debug_info", 0, (".debug_info", 100, "a.o"), (".debug_info", 100, "b.o"))
    assert image_of(tmp_path, GNU + debug).sections
    for cut in (debug[:-9], debug[: debug.rindex(" .debug_info")]):
        with pytest.raises(BudgetError, match=r"line \d+: the map is truncated"):
            image_of(tmp_path, GNU + cut)


def mutated(text, chance):
    lines = text.split("\n")
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(lines))
        words = lines[at].split(" ")
        word = chance.choice([index for index, word in enumerate(words) if word] or [0])
        words[word] = chance.choice(["", "0x0", "0", "0x" + "f" * 16, "f" * 8, "0x1", "(", ")", "_Z9", "\0"])
        lines[at : at + 1] = chance.choice(
            [[], [lines[at]] * 2, [chance.choice(lines)], *[[" ".join(words)]] * 3]
        )
    return "\n".join(lines)


@SAMPLES
def test_mutated_maps_are_refused_or_add_up(tmp_path, text, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no demangler: it would be started hundreds of times
    chance, read = random.Random(1), 0
    for _ in range(300):
        try:
            image = image_of(tmp_path, mutated(text, chance))
            footprint = attribute(image)
            read += 1
            assert all(sum(piece.size for piece in s.pieces) == s.size for s in image.sections)
            assert all(piece.size > 0 for s in image.sections for piece in s.pieces)
            assert footprint.sram == sum(r.used for r in footprint.regions if r.memory == "sram")
            trace(image, "printf")
        except BudgetError:
            pass
    assert read > 100


@SAMPLES
@pytest.mark.parametrize("filler", [" ", "(", ")", "0x0 ", "\n", "_Z1", "a/", ".lto."])
def test_very_long_lines_do_not_hang_the_reader(tmp_path, text, filler):
    image = image_of(tmp_path, text.replace("main", "main" + filler * 20_000))
    assert attribute(image).sram
    image.references()
