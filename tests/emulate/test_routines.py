"""Each stand-in for a ROM's routine, against the compiler's own library on the same emulated core."""

import itertools
import math
import re

import pytest

from budget.emulate import numbers
from budget.emulate.faults import Fault
from budget.emulate.finished.routines import ARITHMETIC, FLAG_SETTING, STRINGS, stand_in
from budget.emulate.machine import Machine
from budget.linkmap.executable import read_executable
from tests.emulate import tiny

pytestmark = tiny.needs_compilers

MATHS = [
    name
    for name in ARITHMETIC
    if re.fullmatch(r"(__ieee754_)?(sqrt|exp|log|sin|cos|tan|atan2)f?|l?abs", name)
]
EABI = [name for name in ARITHMETIC if name.startswith("__aeabi")]
GCC = [name for name in ARITHMETIC if name not in (*MATHS, *EABI)]
REALS = [0.0, -0.0, 1.5, -2.75, 1e-3, 3e9, 1e30, math.inf, math.nan]
SAMPLES = {
    "i": [1, -7, 100_000, -(2**31) + 1],
    "u": [1, 9, 2**31, 2**32 - 1],
    "l": [3, -(2**40) - 5, 2**60 + 2**36 + 1, -(2**60) - 2**36 - 1],
    "q": [3, 2**33, 2**63 + 2**39 + 1],
    "f": REALS,
    "d": REALS,
}
TYPES = {
    "i": "int",
    "u": "unsigned",
    "l": "long long",
    "q": "unsigned long long",
    "f": "float",
    "d": "double",
}
SIZES = {kind: 8 if kind in "lqd" else 4 for kind in TYPES}
RAM = 0x6000_0000


def caller(name):
    """C that takes the arguments from memory, so that the compiler decides how they are passed."""
    takes, gives = ARITHMETIC[name][0].split(">")
    result = (
        TYPES[gives]
        if len(gives) == 1
        else f"{TYPES[gives[0]]} __attribute__((vector_size({2 * SIZES[gives[0]]})))"
    )
    convention = '__attribute__((pcs("aapcs")))' * name.startswith("__aeabi")
    arguments = ", ".join(f"*({TYPES[kind]}*)(p + {8 * n})" for n, kind in enumerate(takes))
    return f"""typedef {result} R{name}; {convention} R{name} {name}({", ".join(map(TYPES.get, takes))});
        void call{name}(char* p) {{ *(R{name}*)(p + 16) = {name}({arguments}); }}"""


def machines(target, flags, cpu, source, names, folder):
    """One that runs the library's routines, and one with the stand-ins."""
    (folder / "calls.c").write_text(source)
    libraries = ["-lm", "-lc"] * (target == "arm")
    words = ["-O1", "-w", "-fno-builtin", "-nostdlib", "-Wl,-e0", folder / "calls.c", *libraries, "-lgcc"]
    tiny.tool(target, "gcc", *flags.split(), *words, "-o", folder / "calls.elf")
    program = read_executable(folder / "calls.elf")
    real, ours, current = Machine(program, cpu), Machine(program, cpu), []
    for name in names:
        ours.hook(program.addresses[name], lambda: stand_in(ours, current[-1])())
    for machine in (real, ours):
        machine.add_ram(RAM, 4096)
    return real, ours, current


def is_defined(name, takes, gives, values):
    if takes in "fd" and gives not in "fd":
        low, high = (0, 2) if gives in "uq" else (-1, 1)
        return low * 2 ** (8 * SIZES[gives] - 1) <= values[0] < high * 2 ** (8 * SIZES[gives] - 1)
    return values[1] < 64 if re.match("__[al]sh", name) else True


@pytest.mark.parametrize(
    ("target", "flags", "cpu", "names"),
    [
        ("arm", "-mcpu=cortex-m0plus", "m0", [*EABI, *MATHS]),
        ("arm", "-mcpu=cortex-m7 -mfloat-abi=hard", "m7", ["__aeabi_f2d", "__aeabi_dadd", "atan2", "atan2f"]),
        ("riscv", "-march=rv32i -mabi=ilp32", "rv32", GCC),
        (
            "riscv",
            "-march=rv32imafc -mabi=ilp32f",
            "rv32",
            ["__extendsfdf2", "__truncdfsf2", "__fixsfdi", "__floatdisf", "__muldf3"],
        ),
        ("xtensa", "-mlongcalls", "xtensa", ["__ashrdi3", "__popcountsi2"]),
    ],
)
def test_arithmetic(target, flags, cpu, names, tmp_path):
    real, ours, current = machines(target, flags, cpu, "\n".join(map(caller, names)), names, tmp_path)
    for name in names:
        current.append(name)
        takes, gives = ARITHMETIC[name][0].split(">")
        size = sum(map(SIZES.get, gives))
        for values in itertools.product(*map(SAMPLES.get, takes)):
            if not is_defined(name, takes, gives, values):
                continue
            patterns = (
                numbers.bits(v, SIZES[k]) if k in "fd" else v % 2**64
                for k, v in zip(takes, values, strict=True)
            )
            content, results = b"".join(each.to_bytes(8, "little") for each in patterns), []
            for machine in (real, ours):
                machine.write(RAM, content)
                machine.query(f"call{name}", RAM)
                results.append(int.from_bytes(machine.read(RAM + 16, size), "little", signed=gives == "i"))
            if re.fullmatch(
                r"__(eq|ne|lt|le|gt|ge)[sd]f2", name
            ):  # only the sign counts, or for two of them zero
                results = [bool(r) if name[2:4] in ("eq", "ne") else (r > 0) - (r < 0) for r in results]
            elif gives in ("f", "d"):
                first, second = (numbers.real(each, size) for each in results)
                if math.isnan(first) and math.isnan(second):
                    continue
                if name in MATHS:  # libraries differ in the last place
                    results[1] = results[0] if abs(results[0] - results[1]) <= 1 else results[1]
            assert results[0] == results[1], (name, values)


def test_comparisons_that_set_the_flags(tmp_path):
    """Each caller returns Z and C, with the first operand's low word, which the routine must keep."""
    source = "".join(
        f"""__attribute__((naked)) int call{name}(void) {{ __asm__(
            "push {{r4, lr}}; ldm r0, {{r0-r3}}; bl {name}; mrs r4, apsr; lsr r4, #29; and r4, #3;"
            "orr r0, r4, r0, lsl #2; pop {{r4, pc}}"); }}"""
        for name in FLAG_SETTING
    )
    real, ours, current = machines("arm", "-mcpu=cortex-m3", "m3", source, FLAG_SETTING, tmp_path)
    for name, (size, _) in FLAG_SETTING.items():
        current.append(name)
        for values in itertools.product(REALS, repeat=2):
            results = []
            for machine in (real, ours):
                machine.write(RAM, b"".join(numbers.bits(v, size).to_bytes(size, "little") for v in values))
                results.append(machine.query(f"call{name}", RAM))
            if "rcmple" in name and any(map(math.isnan, values)):
                results = [result & ~1 for result in results]  # libgcc's C differs from the ABI's here
            assert results[0] & 3 == results[1] & 3, (name, values)
            assert results[1] >> 2 == numbers.bits(values[0], size) & 0x3FFF_FFFF


def test_strings(tmp_path):
    source = "".join(f"int {name}(); void* use{name} = {name};" for name in STRINGS)
    real, ours, current = machines("arm", "-mcpu=cortex-m0plus", "m0", source, STRINGS, tmp_path)
    a, b, c = RAM, RAM + 16, RAM + 32
    content = b"conv".ljust(16, b"\0") + b"convolve".ljust(16, b"\0") + b"x" * 32
    cases = {
        "mem(cpy|move)": [(c, a, 20), (c, b, 0)],
        "^memset": [(c, 0x141, 9)],
        "_memset": [(c, 8, 0x41)],
        "bzero": [(c, 5, 0)],
        "cmp": [(a, b, 4), (a, b, 6), (b, a, 6), (a, a, 9)],
        "chr": [(b, ord("v"), 8), (b, ord("z"), 8), (a, 0, 8)],
        "len": [(b, 3, 0), (b, 30, 0)],
        "strn?cpy": [(c, b, 3), (c, a, 12)],
    }
    for name in STRINGS:
        current.append(name)
        for arguments in next(each for pattern, each in cases.items() if re.search(pattern, name)):
            results = []
            for machine in (real, ours):
                machine.write(RAM, content)
                value = machine.query(name, *arguments)
                value = (
                    (value > 0) - 2 * (value >> 31)
                    if "cmp" in name
                    else value * ("aeabi" not in name and name != "bzero")
                )
                results.append((value, machine.read(RAM, 64)))
            assert results[0] == results[1], (name, arguments)
    current.append("memset")
    with pytest.raises(Fault, match="a copy of 4,000,000,000 B"):
        ours.query("memset", RAM, 0, 4_000_000_000)


@pytest.mark.parametrize(("target", "cpu"), [("arm", "m0"), ("riscv", "rv32"), ("xtensa", "xtensa")])
def test_a_hook_is_called_once_wherever_a_slice_ends(target, cpu, tmp_path):
    source = """__attribute__((noipa)) int seen(int x) { return x + 1; }
        __attribute__((noipa)) int replaced(int x) { return 0; }
        int loop(int turns) { int x = 0; while (turns--) x = replaced(seen(x)); return x; }"""
    machine = machines(target, " ".join(tiny.TARGETS[target][1]), cpu, source, [], tmp_path)[0]
    calls = []
    machine.hook(machine.program.addresses["seen"], lambda: calls.append(machine.cpu.argument(0)))
    machine.hook(machine.program.addresses["replaced"], lambda: machine.leave(machine.cpu.argument(0) + 1))
    assert machine.query("loop", 2000) == 4000
    assert calls == list(range(0, 4000, 2))
