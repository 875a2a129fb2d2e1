"""The Xtensa interpreter, against Ghidra's decoder, a compiler's output and the manual's definitions."""

import math
import random
import re

import pypcode
import pytest

from budget.emulate.faults import Fault
from budget.emulate.machine import Machine
from budget.emulate.numbers import bits
from budget.emulate.xtensa.decode import decode
from budget.linkmap.executable import Executable, Segment, read_executable
from tests.emulate import tiny

GHIDRA = pypcode.Context("Xtensa:LE:32:default")
CODE = 0x4008_0000
LIMIT = 10**9
# Ghidra has the older unit's names, and lacks what the newer cores added.
RENAMED, NEWER = (
    {"lsip": "lsiu", "ssip": "ssiu", "lsxp": "lsxu", "ssxp": "ssxu"},
    ("salt", "saltu", "const.s"),
)


def disassembled(code):
    return GHIDRA.disassemble(code, CODE).instructions


def test_names_lengths_and_targets_equal_an_independent_decoders():
    noise, names = random.Random(0), set()
    words = [
        noise.getrandbits(24) & noise.choice([0xFFFFFF, 0xFFFFF0, 0xFFF0F0, 0x00FFF0]) for _ in range(30_000)
    ]
    for word in [*words, 0xF01D, 0xF00D, 0xF03D, 0x80, 0x90]:
        ours = decode(word, CODE)
        if ours is None or ours.name in NEWER:
            continue
        try:
            (theirs,) = disassembled(word.to_bytes(3, "little")[: ours.size])
        except (pypcode.BadDataError, ValueError):
            continue  # a field that should be zero is not
        if (ours.name, theirs.mnem) in (("or", "mov"), ("jx", "ret")):  # other names for special cases
            continue
        names.add(ours.name)
        assert (RENAMED.get(ours.name, ours.name), ours.size) == (theirs.mnem, theirs.length), hex(word)
        if address := ours.target or ours.literal:
            assert address == int(re.findall(r"0x\w+", theirs.body)[-1], 16) % 2**32, hex(word)
        assert set(re.findall(r"\b[afb]\d+\b", theirs.body)) >= {
            "".join(register) for register in re.findall(r"\b([afb])\[(\d+)\]", ours.code + ours.condition)
        } - {"a0"}, hex(word)
    assert len(names) > 145


@tiny.needs_compilers
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
def test_compiled_code_gives_what_it_gives_on_another_core(level, tmp_path):
    results = []
    for target, cpu in (("xtensa", "xtensa"), ("riscv", "rv32")):
        flags = [
            *tiny.TARGETS[target][1],
            level,
            "-nostdlib",
            "-T",
            tiny.SOURCES / "firmware.ld",
            "-Wl,-emix",
        ]
        tiny.tool(target, "gcc", *flags, tiny.SOURCES.with_name("mixed.c"), "-lgcc", "-o", tmp_path / target)
        machine = Machine(read_executable(tmp_path / target), cpu)
        results.append([machine.query("mix", seed, seed * 0x9E3779B9 % 2**32) for seed in range(25)])
    assert results[0] == results[1] and len(set(results[0])) == 25


def machine(listing):
    """Debian's assembler is for a core without windows, loops or floats. Ghidra vouches for these bytes."""
    code = b""
    for line in listing.strip().splitlines():
        data, text = line.split(maxsplit=1)
        (theirs,) = GHIDRA.disassemble(bytes.fromhex(data), len(code)).instructions
        assert f"{theirs.mnem} {theirs.body}".strip() == text.strip()
        code += bytes.fromhex(data)
    return Machine(Executable((Segment(CODE, len(code), code, False),), {}, ()), "xtensa")


SUM = """
    364100 entry a1, 0x20
    8c62   beqz.n a2, 0xd
    0ba2   addi.n a10, a2, -0x1
    a5ffff call8 0x0
    202a80 add a2, a10, a2
    1df0   retw.n
"""


def test_windows_keep_the_callers_registers_and_their_depth_is_counted():
    assert machine(SUM).call(CODE, 100, limit=LIMIT) == (5050, 6 * 100 + 3, 101 * 32 + 16)
    with pytest.raises(Fault, match="the stack grew beyond 1 MiB"):
        machine(SUM).call(CODE, 40_000, limit=LIMIT)


def test_a_loop_goes_round_only_where_the_code_falls_through_to_its_end():
    own = machine("""
        364100 entry a1, 0x20
        0c04   movi.n a4, 0x0
        769206 loopnez a2, 0xf
        1b44   addi.n a4, a4, 0x1
        371401 beq a4, a3, 0xf
        3df0   nop.n
        2d04   mov.n a2, a4
        1df0   retw.n
    """)
    assert [own.query(CODE, turns, 7) for turns in (0, 1, 5, 9)] == [0, 1, 5, 7]


def registers(op1, op2, r, s, t):
    return bytes([t << 4, r << 4 | s, op2 << 4 | op1])


def run(name, middle, *arguments):
    """a2 to a4, and f2 to f4, hold the arguments."""
    code = b"".join(registers(10, 15, n, n, 5) for n in (2, 3, 4)) + middle + b"\x0d\xf0"
    assert disassembled(middle)[0].mnem == name
    own = Machine(Executable((Segment(CODE, len(code), code, False),), {}, ()), "xtensa")
    return own.query(CODE, *(bits(each) if isinstance(each, float) else each % 2**32 for each in arguments))


@pytest.mark.parametrize(
    ("name", "op1", "op2", "first", "second", "result"),
    [
        ("muluh", 2, 10, -1, -1, -2),
        ("mulsh", 2, 11, -(2**31), 6, -3),
        ("quou", 2, 12, -7, 2, 2**31 - 4),
        ("quos", 2, 13, -7, 2, -3),
        ("remu", 2, 14, -7, 2, 1),
        ("rems", 2, 15, -7, 2, -1),
        ("sext", 3, 2, 0x1C00, 0, -1024),  # from bit 11
        ("clamps", 3, 3, 5000, 0, 2047),
        ("clamps", 3, 3, -5000, 0, -2048),
        ("min", 3, 4, -1, 1, -1),
        ("max", 3, 5, -1, 1, 1),
        ("minu", 3, 6, -1, 1, 1),
        ("maxu", 3, 7, -1, 1, -1),
        ("round.s", 10, 8, -1.1, 0, -18),  # these scale by 16
        ("trunc.s", 10, 9, -1.1, 0, -17),
        ("trunc.s", 10, 9, 1e30, 0, 2**31 - 1),
        ("floor.s", 10, 10, 1.1, 0, 17),
        ("ceil.s", 10, 11, 1.01, 0, 17),
        ("utrunc.s", 10, 14, 2e8, 0, 3_200_000_000),
    ],
)
def test_instructions_that_give_an_integer(name, op1, op2, first, second, result):
    assert run(name, registers(op1, op2, 2, 3, 4), 0, first, second) == result % 2**32


@pytest.mark.parametrize(
    ("name", "op2", "first", "result"),
    [
        ("add.s", 0, 3.0, 3.5),
        ("sub.s", 1, 3.0, 2.5),
        ("mul.s", 2, 3.0, 1.5),
        ("madd.s", 4, 3.0, 11.5),
        ("msub.s", 5, 3.0, 8.5),
        ("float.s", 12, -40, -2.5),
        ("ufloat.s", 13, 2**31, 2.0**27),
    ],
)
def test_instructions_that_give_a_float(name, op2, first, result):
    assert run(name, registers(10, op2, 2, 3, 4) + registers(10, 15, 2, 2, 4), 10.0, first, 0.5) == bits(
        result
    )


@pytest.mark.parametrize(
    ("op2", "name", "truth"),
    [
        (1, "un.s", "0001"),
        (2, "oeq.s", "0100"),
        (3, "ueq.s", "0101"),
        (4, "olt.s", "1000"),
        (5, "ult.s", "1001"),
        (6, "ole.s", "1100"),
        (7, "ule.s", "1101"),
    ],
)
def test_comparisons_of_floats(op2, name, truth):
    code = registers(11, op2, 1, 3, 4) + registers(3, 13, 2, 4, 1)  # then movt a2, a4, b1
    assert "".join(str(int(bool(run(name, code, 0, x, 2.0)))) for x in (1.0, 2.0, 3.0, math.nan)) == truth


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("000000", "an instruction that this core does not have"),
        ("0e000000", "vector instructions"),
        ("2022c2", "a division by zero"),
        ("2802", "a read of 0x00000000, through a null pointer"),
        ("1df0", "no register window"),
        ("06ffff", "halted by a loop"),
    ],
)
def test_faults(code, words):
    own = Machine(Executable((Segment(CODE, 4, bytes.fromhex(code), False),), {}, ()), "xtensa")
    with pytest.raises(Fault, match=words):
        own.query(CODE, 0)
