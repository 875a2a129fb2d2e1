"""Faults of Unicorn's that the core has to hide."""

import struct

from budget.emulate.unicorn_cpu import CortexM

CODE, DATA, GATES = 0x1000, 0x2000_0000, 0x0700_0000


def test_a_watched_store_in_an_it_block_leaves_no_condition_behind():
    cpu, seen = CortexM("m4", GATES), []
    cpu.map(CODE, 0x1000, writable=False, executable=True)
    cpu.map(DATA, 0x1000, writable=True, executable=False)
    # cmp r0, r0; it eq; streq r1, [r2]; cmp r0, #1; b 1f; 1: movs r0, #7; 2: b 2b
    cpu.write(CODE, struct.pack("<7H", 0x4280, 0xBF08, 0x6011, 0x2801, 0xE7FF, 0x2007, 0xE7FE))
    cpu.set_argument(2, DATA)
    cpu.watch(DATA, DATA + 4, lambda address, size, value: seen.append(address))
    cpu.run(CODE, 20)
    assert (seen, cpu.result()) == ([DATA], 7)
