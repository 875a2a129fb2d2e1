"""Links made by GNU ld and lld: our totals are the linker's and the ELF's."""

import random
import re

import pytest
from elftools.elf.elffile import ELFFile

from budget.errors import BudgetError
from budget.footprint.result import ModelSymbols
from budget.footprint.why import trace
from budget.linkmap.reader import read_image
from tests.maps import RAM, contributors, needs_lld, parts, run, sizes
from tests.support import attribute, needs_cross_compiler

pytestmark = needs_cross_compiler
LINKERS = pytest.mark.parametrize("linker", ["arm-none-eabi-ld", pytest.param("ld.lld", marks=needs_lld)])
CCM = 0x1000_0000


def random_source(chance, index):
    kinds = [(".text", '"ax"'), (".rodata", '"a"'), (".data", '"aw"'), (".bss", '"aw",%nobits')]
    kinds += [(".ramcode", '"ax"'), (".scratchpad", '"aw"'), (".ccm", '"aw"')]
    lines = []
    for number, (kind, flags) in enumerate(kinds + chance.choices(kinds, k=chance.randint(0, 12))):
        name = f"s{index}_{number}{'_long' * chance.randint(0, 4)}"
        lines += [
            f".section {kind}{chance.choice(['', f'.{name}'])},{flags}",
            f".balign {2 ** chance.randint(0, 5)}",
        ]
        lines += [f".global {name}"] * chance.randint(0, 1)
        lines += [
            f".type {name},%object",
            f"{name}: .space {chance.randint(1, 300)}",
            f".size {name},.-{name}",
        ]
    lines += ['.section .rodata.str1.1,"aMS",%progbits,1']
    lines += [f'.asciz "message {chance.randint(0, 5)}"' for _ in range(3)]
    lines += [f".comm common{index},{chance.randint(1, 99)},4", '.section .tool_notes,""', ".space 77", ""]
    return "\n".join(lines)


def random_script(chance, flash):
    stored = [".data : { *(.data*) } > RAM AT> FLASH", ".ramcode : { *(.ramcode*) } > RAM AT> FLASH"]
    stored += [".ccm : { *(.ccm*) } > CCM AT> FLASH"]
    empty = [".bss : { *(.bss*) *(COMMON) } > RAM", ".scratchpad (NOLOAD) : { *(.scratchpad*) } > RAM"]
    body = chance.sample(stored + empty, 5)
    return f"""
        MEMORY {{
            FLASH (rx) : ORIGIN = {flash}, LENGTH = 64K
            CCM (rw) : ORIGIN = {CCM}, LENGTH = 64K
            RAM (rwx) : ORIGIN = {RAM}, LENGTH = 64K
        }}
        SECTIONS {{
            .text : {{ LONG(1) *(.text*) . = ALIGN({2 ** chance.randint(0, 6)}); }} > FLASH
            .rodata : ALIGN({2 ** chance.randint(0, 9)}) {{ *(.rodata*) }} > FLASH
            {" ".join(body)}
            .stack (NOLOAD) : {{ . = ALIGN(8); . += {chance.randint(1, 64) * 8}; }} > RAM
        }}"""


def link_random(folder, linker, seed):
    chance = random.Random(seed)
    flash = chance.choice([0, 0x0800_0000])
    (folder / "link.ld").write_text(random_script(chance, flash))
    for index in range(3):
        (folder / f"{index}.s").write_text(random_source(chance, index))
        run(folder, "arm-none-eabi-as", f"{index}.s", "-o", f"part ({index}).o")
    run(folder, "arm-none-eabi-ar", "rcs", "lib x.a", "part (2).o")
    inputs = ["part (0).o", "part (1).o", "--whole-archive", "lib x.a"]
    usage = ["--print-memory-usage"] * (linker != "ld.lld")
    return flash, run(folder, linker, "-T", "link.ld", *inputs, *usage, "-e0", "-Map=a.map", "-o", "a.elf")


def elf_totals(path, flash):
    """From each memory's first section to its highest byte, by section and program headers."""
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        stored_end, ends = flash, {}
        for section in elf.iter_sections():
            if not section["sh_flags"] & 2:
                continue
            bank = section["sh_addr"] & 0xF000_0000
            ends[bank] = max(ends.get(bank, 0), section["sh_addr"] + section["sh_size"])
            if section["sh_type"] != "SHT_NOBITS":
                segment = next(s for s in elf.iter_segments("PT_LOAD") if s.section_in_segment(section))
                load = section["sh_addr"] - segment["p_vaddr"] + segment["p_paddr"]
                stored_end = max(stored_end, load + section["sh_size"])
    return stored_end - flash, ends[RAM] - RAM + ends[CCM] - CCM


@LINKERS
@pytest.mark.parametrize("seed", range(20))
def test_random_programs(tmp_path, linker, seed):
    flash, usage = link_random(tmp_path, linker, seed)
    for elf in (None, tmp_path / "a.elf"):
        footprint = attribute(read_image(tmp_path / "a.map", elf))
        assert (footprint.flash, footprint.sram) == elf_totals(tmp_path / "a.elf", flash)
        assert "not listed in the map" not in [part.name for part in footprint.component("other").parts]
        if usage:
            rows = re.findall(r"(\w+): +(\d+) (K?)B", usage)
            used = {name: int(number) * (1024 if unit else 1) for name, number, unit in rows}
            assert {region.name: region.used for region in footprint.regions} == used


@LINKERS
def test_an_elf_from_another_link_is_refused(tmp_path, linker):
    link_random(tmp_path, linker, 1)
    (tmp_path / "a.elf").rename(tmp_path / "old.elf")
    link_random(tmp_path, linker, 2)
    with pytest.raises(BudgetError, match=r"old\.elf: the ELF is not from the same link"):
        read_image(tmp_path / "a.map", tmp_path / "old.elf")


def test_an_elf_that_differs_only_inside_its_sections_is_refused(tmp_path):
    for name, order in (("old", "ab"), ("new", "ba")):
        source = "".join(f".global {s}\n.type {s},%object\n{s}: .word 0\n.size {s},4\n" for s in order)
        (tmp_path / "a.s").write_text(source)
        run(tmp_path, "arm-none-eabi-as", "a.s", "-o", "a.o")
        run(tmp_path, "arm-none-eabi-ld", "a.o", "-e0", f"-Map={name}.map", "-o", f"{name}.elf")
    with pytest.raises(BudgetError, match="different addresses"):
        read_image(tmp_path / "new.map", tmp_path / "old.elf")


def test_damaged_elf_files_give_no_traceback(tmp_path):
    link_random(tmp_path, "arm-none-eabi-ld", 0)
    whole, chance, refused = (tmp_path / "a.elf").read_bytes(), random.Random(0), 0
    for _ in range(200):
        data = bytearray(whole[: chance.choice([len(whole)] * 3 + [chance.randrange(1, len(whole))])])
        for _ in range(4):
            data[chance.choice([chance.randrange(52), -chance.randrange(800)]) % len(data)] = (
                chance.randrange(256)
            )
        (tmp_path / "bad.elf").write_bytes(data)
        try:
            read_image(tmp_path / "a.map", tmp_path / "bad.elf")
        except BudgetError:
            refused += 1
    assert refused > 50
    with pytest.raises(BudgetError, match="object file"):
        read_image(tmp_path / "a.map", tmp_path / "part (0).o")


@pytest.mark.parametrize("lengths", [bytes(4), b"\xff" * 4])
def test_attributes_of_any_length_end(tmp_path, lengths):
    link_random(tmp_path, "arm-none-eabi-ld", 0)
    before, vendor, after = (tmp_path / "a.elf").read_bytes().partition(b"aeabi\0\x01")
    assert vendor
    (tmp_path / "bad.elf").write_bytes(before[:-4] + lengths + vendor + lengths + after[4:])
    assert not read_image(tmp_path / "a.map", tmp_path / "bad.elf").has_doubles


PROGRAM = """
#include <stdio.h>
namespace tflite { [[gnu::noinline]] int MicroInterpreterRun(const char* m, char* a) { return a[*m] += *m; } }
namespace kws { extern const char kModelData[300] = {1, 2, 3}; }
static char tensor_arena[2000];
volatile int input;
int main() {
    return printf("%d", tflite::MicroInterpreterRun(kws::kModelData + input, tensor_arena + input));
}
"""


def link_program(folder, *flags):
    (folder / "main.cc").write_text(PROGRAM)
    target = ["-mcpu=cortex-m4", "-Os", "--specs=nano.specs", "--specs=nosys.specs"]
    run(folder, "arm-none-eabi-g++", *target, *flags, "main.cc", "-Wl,-Map=a.map,--cref", "-o", "a.elf")
    return folder / "a.map", folder / "a.elf"


@pytest.mark.parametrize("flags", [[], ["-flto"]], ids=["plain", "lto"])
def test_the_elf_names_what_the_map_cannot(tmp_path, flags):
    map, elf = link_program(tmp_path, *flags)
    assert "arena" not in sizes(attribute(read_image(map)))
    footprint = attribute(read_image(map, elf), models=[ModelSymbols("kws")])
    assert (sizes(footprint)["model"], sizes(footprint)["arena"]) == ((300, 0), (0, 2000))
    assert contributors(footprint, "interpreter")[0].symbol.startswith("tflite::MicroInterpreterRun(")
    assert footprint.cpu == "v7e-m"
    # With no MEMORY command, the totals are those of `size`.
    text, data, bss = [int(word) for word in run(tmp_path, "arm-none-eabi-size", "a.elf").split()[6:9]]
    assert sum(region.occupied for region in footprint.regions) == text + data + bss
    assert (
        footprint.needed.flash - parts(footprint, "other").get("gaps between sections", (0, 0))[0]
        == text + data
    )


def test_why_on_a_real_link(tmp_path):
    map, _ = link_program(tmp_path, "-Wl,--gc-sections")
    (chain,) = trace(read_image(map), "_vfprintf_r").chains
    assert [step.symbol for step in chain.steps] == ["printf", "_vfprintf_r"]
