"""A link that is read from its ELF alone."""

import random

from budget.errors import BudgetError
from budget.footprint.attribution import Attribution
from budget.footprint.regions import lay_out
from budget.linkmap.elf_alone import read_elf_alone
from budget.linkmap.reader import read_image
from tests import libraries
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

ARRAYS = "alignas(16) char tensor_arena[4096]; int table[300] = {1};"


def linked(folder):
    body = f"{libraries.uses('RELU')} sink = tensor_arena[sink] + table[sink]++;"
    libraries.link(folder, body, libraries.build_library(folder / "library"), declarations=ARRAYS)
    return folder / "app.elf"


def footprint(image):
    return Attribution(image, lay_out(image, ()), ()).footprint([])


def test_the_totals_and_the_arena_are_those_of_the_map(tmp_path):
    elf = linked(tmp_path)
    alone, mapped = footprint(read_elf_alone(elf)), footprint(read_image(elf.with_suffix(".map"), elf))
    assert (alone.flash, alone.sram) == (mapped.flash, mapped.sram)
    assert alone.has_tflm and alone.component("arena").sram == 4096


def test_a_damaged_file_is_read_or_refused(tmp_path):
    elf, dice, outcomes = linked(tmp_path), random.Random(1), set()
    whole = elf.read_bytes()
    for _ in range(300):
        data = bytearray(whole)
        for _ in range(3):  # in the headers at the start, or in the tables at the end
            data[dice.choice((1, -1)) * dice.randrange(4, 600)] = dice.randrange(256)
        elf.write_bytes(data)
        try:
            footprint(read_elf_alone(elf))
            outcomes.add("read")
        except BudgetError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
