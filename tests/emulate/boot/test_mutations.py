"""A damaged firmware is refused or gets a verdict: it gives no traceback, and no boot goes on for ever."""

import random
import struct

import pytest

from budget.errors import BudgetError
from tests.emulate.boot.builder import firmware, measure, needs_compiler

pytestmark = needs_compiler
LIMITS = {  # a tenth of a second's work, more or less
    "work._BASE": 1_000_000,
    "finished.boot.attempt.MOST_OF_INVOKE": 2_000_000,
    "finished.boot.attempt._PATIENCE": 1_000_000,
    "finished.boot.attempt._LAST_PATIENCE": 300_000,
    "finished.boot.attempt._MOST_OUTSIDE": 3_000_000,
    "finished.boot.search._MOST_WORK": 3_000_000,
}
SYMBOL_TABLE, VECTORS_SIZE = 2, 68


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    for name, limit in LIMITS.items():
        monkeypatch.setattr(f"budget.emulate.{name}", limit)


def parts(elf):
    """The offsets of each part of the file. Its first section is the code, which starts with the vectors."""
    programs, sections, program_size, program_count, size, count = struct.unpack_from("<28xII6x4H", elf)
    headers = [struct.unpack_from("<4xI8xII", elf, sections + size * index) for index in range(count)]
    (_, code, code_size), (_, symbols, symbols_size) = (
        headers[1],
        *(h for h in headers if h[0] == SYMBOL_TABLE),
    )
    return {
        "vectors": range(code, code + VECTORS_SIZE),
        "code": range(code + VECTORS_SIZE, code + code_size),
        "program headers": range(programs, programs + program_size * program_count),
        "section headers": range(sections, sections + size * count),
        "symbols": [symbols + at for at in range(symbols_size) if at % 16 >= 4],  # not their names
    }


def mutant(elf, part, seed):
    noise, content = random.Random(f"{part} {seed}"), bytearray(elf)
    places = parts(elf)[part]
    for place in noise.sample(places, 1 + noise.randrange(min(len(places) // 24, 16))):
        content[place] = noise.choice(
            [0, 0xFF, noise.randrange(256), content[place] ^ 1 << noise.randrange(8)]
        )
    return content


@pytest.mark.parametrize("part", ["vectors", "code", "program headers", "section headers", "symbols"])
@pytest.mark.parametrize("core", ["m33", "m7"])
def test_a_mutated_file_is_refused_or_gets_a_verdict(core, part, tmp_path):
    elf, path = firmware("TASK=2048", core=core).read_bytes(), tmp_path / "mutant.elf"
    for seed in range(5):
        path.write_bytes(mutant(elf, part, f"{core} {seed}"))
        try:
            outcome = measure(path, max_instructions="2000000").outcome
        except BudgetError:
            continue
        assert outcome in ("passed", "failed", "unverified")


@pytest.mark.parametrize(
    "statement",
    [
        'asm volatile("mov sp, %0" :: "r"(0))',
        'asm volatile("mov sp, %0" :: "r"(0x40000100))',
        'WORD_AT(0xE000ED08) = 0xFFFFFFF0; asm volatile("svc 0")',  # where the vectors are
        "((Entry*)0x07000001)()",  # into the emulator's own gates
        "for (unsigned page = 0x40000000; page; page += 4096) WORD_AT(page) = 1",
        "main(); ++ticks",
    ],
)
@pytest.mark.parametrize("core", ["m33", "m7"])
def test_a_firmware_that_runs_wild_before_tflm_is_a_doubt(core, statement):
    assert measure(firmware(f"BEFORE={statement}", core=core)).outcome == "unverified"
