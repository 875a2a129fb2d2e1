"""Decode one Xtensa instruction into its name and a line of Python that does what it does.

The line is made of the templates below and of numbers, so nothing in a program can become code of the host's.
In it, `a`, `f` and `b` are the address, float and boolean registers, and `c` is the core. An address register
holds an unsigned number, and a float register its bits.
"""

from typing import NamedTuple

from budget.emulate.numbers import sign_extended


class Instruction(NamedTuple):
    """One decoded instruction, with the Python that carries it out."""

    name: str
    size: int
    code: str = "pass"
    condition: str = ""  # for a jump to `target`
    target: int | None = None  # of a jump, a call or a loop's end
    ends: bool = False  # `code` returns the next address
    literal: int | None = None  # the address that L32R reads


_M = "0xFFFFFFFF"
_CONSTANTS = (-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256)
_UNSIGNED_CONSTANTS = (32768, 65536, *_CONSTANTS[2:])
_SPECIAL = {0: "loop_start", 1: "loop_end", 2: "loop_count", 3: "shift", 12: "compare"}

# By op1 and op2. R, S and T are the registers of those fields; with an `s` they are signed. X, Y and Z are
# the values of the float registers r, s and t.
_REGISTER_FORMS = {
    (0, 1): ("and", "{R} = {S} & {T}"),
    (0, 2): ("or", "{R} = {S} | {T}"),
    (0, 3): ("xor", "{R} = {S} ^ {T}"),
    (0, 8): ("add", "{R} = {S} + {T} & {M}"),
    (0, 9): ("addx2", "{R} = {S} * 2 + {T} & {M}"),
    (0, 10): ("addx4", "{R} = {S} * 4 + {T} & {M}"),
    (0, 11): ("addx8", "{R} = {S} * 8 + {T} & {M}"),
    (0, 12): ("sub", "{R} = {S} - {T} & {M}"),
    (0, 13): ("subx2", "{R} = {S} * 2 - {T} & {M}"),
    (0, 14): ("subx4", "{R} = {S} * 4 - {T} & {M}"),
    (0, 15): ("subx8", "{R} = {S} * 8 - {T} & {M}"),
    (1, 0): ("slli", "{R} = {S} << 32 - {t} & {M}"),
    (1, 1): ("slli", "{R} = {S} << 16 - {t} & {M}"),
    (1, 2): ("srai", "{R} = {Ts} >> {s} & {M}"),
    (1, 3): ("srai", "{R} = {Ts} >> 16 + {s} & {M}"),
    (1, 4): ("srli", "{R} = {T} >> {s}"),
    (1, 8): ("src", "{R} = ({S} << 32 | {T}) >> (c.shift & 63) & {M}"),
    (1, 9): ("srl", "{R} = {T} >> (c.shift & 63)"),
    (1, 10): ("sll", "{R} = {S} << 32 >> (c.shift & 63) & {M}"),
    (1, 11): ("sra", "{R} = {Ts} >> (c.shift & 63) & {M}"),
    (1, 12): ("mul16u", "{R} = ({S} & 65535) * ({T} & 65535)"),
    (1, 13): ("mul16s", "{R} = (({S} & 65535 ^ 32768) - 32768) * (({T} & 65535 ^ 32768) - 32768) & {M}"),
    (2, 0): ("andb", "b[{r}] = b[{s}] and b[{t}]"),
    (2, 1): ("andbc", "b[{r}] = b[{s}] and not b[{t}]"),
    (2, 2): ("orb", "b[{r}] = b[{s}] or b[{t}]"),
    (2, 3): ("orbc", "b[{r}] = b[{s}] or not b[{t}]"),
    (2, 4): ("xorb", "b[{r}] = b[{s}] != b[{t}]"),
    (2, 6): ("saltu", "{R} = int({S} < {T})"),
    (2, 7): ("salt", "{R} = int({Ss} < {Ts})"),
    (2, 8): ("mull", "{R} = {S} * {T} & {M}"),
    (2, 10): ("muluh", "{R} = {S} * {T} >> 32"),
    (2, 11): ("mulsh", "{R} = {Ss} * {Ts} >> 32 & {M}"),
    (2, 12): ("quou", "{R} = {S} // {T}"),
    (2, 13): ("quos", "{R} = divide({Ss}, {Ts})[0] & {M}"),
    (2, 14): ("remu", "{R} = {S} % {T}"),
    (2, 15): ("rems", "{R} = divide({Ss}, {Ts})[1] & {M}"),
    (3, 2): ("sext", "{R} = ({S} & (256 << {t}) - 1 ^ 128 << {t}) - (128 << {t}) & {M}"),
    (3, 3): ("clamps", "{R} = max(-128 << {t}, min({Ss}, (128 << {t}) - 1)) & {M}"),
    (3, 4): ("min", "{R} = {S} if {Ss} < {Ts} else {T}"),
    (3, 5): ("max", "{R} = {S} if {Ss} > {Ts} else {T}"),
    (3, 6): ("minu", "{R} = min({S}, {T})"),
    (3, 7): ("maxu", "{R} = max({S}, {T})"),
    (3, 8): ("moveqz", "if not {T}: {R} = {S}"),
    (3, 9): ("movnez", "if {T}: {R} = {S}"),
    (3, 10): ("movltz", "if {T} >> 31: {R} = {S}"),
    (3, 11): ("movgez", "if not {T} >> 31: {R} = {S}"),
    (3, 12): ("movf", "if not b[{t}]: {R} = {S}"),
    (3, 13): ("movt", "if b[{t}]: {R} = {S}"),
    (8, 0): ("lsx", "f[{r}] = load({S} + {T} & {M}, 4)"),
    (8, 1): ("lsxp", "f[{r}] = load({S}, 4); {S} = {S} + {T} & {M}"),
    (8, 4): ("ssx", "store({S} + {T} & {M}, 4, f[{r}])"),
    (8, 5): ("ssxp", "store({S}, 4, f[{r}]); {S} = {S} + {T} & {M}"),
    (10, 0): ("add.s", "f[{r}] = bits({Y} + {Z})"),
    (10, 1): ("sub.s", "f[{r}] = bits({Y} - {Z})"),
    (10, 2): ("mul.s", "f[{r}] = bits({Y} * {Z})"),
    (10, 4): ("madd.s", "f[{r}] = bits({X} + {Y} * {Z})"),
    (10, 5): ("msub.s", "f[{r}] = bits({X} - {Y} * {Z})"),
    (10, 8): ("round.s", "{R} = whole({Y} * 2**{t}, 32, True, round) & {M}"),
    (10, 9): ("trunc.s", "{R} = whole({Y} * 2**{t}, 32, True) & {M}"),
    (10, 10): ("floor.s", "{R} = whole({Y} * 2**{t}, 32, True, floor) & {M}"),
    (10, 11): ("ceil.s", "{R} = whole({Y} * 2**{t}, 32, True, ceil) & {M}"),
    (10, 12): ("float.s", "f[{r}] = bits({Ss} / 2**{t})"),
    (10, 13): ("ufloat.s", "f[{r}] = bits({S} / 2**{t})"),
    (10, 14): ("utrunc.s", "{R} = whole({Y} * 2**{t}, 32, False)"),
    (11, 1): ("un.s", "b[{r}] = not ({Y} <= {Z} or {Y} > {Z})"),
    (11, 2): ("oeq.s", "b[{r}] = {Y} == {Z}"),
    (11, 3): ("ueq.s", "b[{r}] = not ({Y} < {Z} or {Y} > {Z})"),
    (11, 4): ("olt.s", "b[{r}] = {Y} < {Z}"),
    (11, 5): ("ult.s", "b[{r}] = not {Y} >= {Z}"),
    (11, 6): ("ole.s", "b[{r}] = {Y} <= {Z}"),
    (11, 7): ("ule.s", "b[{r}] = not {Y} > {Z}"),
    (11, 8): ("moveqz.s", "if not {T}: f[{r}] = f[{s}]"),
    (11, 9): ("movnez.s", "if {T}: f[{r}] = f[{s}]"),
    (11, 10): ("movltz.s", "if {T} >> 31: f[{r}] = f[{s}]"),
    (11, 11): ("movgez.s", "if not {T} >> 31: f[{r}] = f[{s}]"),
    (11, 12): ("movf.s", "if not b[{t}]: f[{r}] = f[{s}]"),
    (11, 13): ("movt.s", "if b[{t}]: f[{r}] = f[{s}]"),
}
# Where one more field chooses: by op1, op2, that field and its value.
_SUBFORMS = {
    (0, 0, "r", 1): ("movsp", "{T} = {S}"),
    (0, 0, "r", 6): ("rsil", "{T} = 0"),
    (0, 4, "r", 0): ("ssr", "c.shift = {S} & 31"),
    (0, 4, "r", 1): ("ssl", "c.shift = 32 - ({S} & 31)"),
    (0, 4, "r", 2): ("ssa8l", "c.shift = ({S} & 3) * 8"),
    (0, 4, "r", 3): ("ssa8b", "c.shift = 32 - ({S} & 3) * 8"),
    (0, 4, "r", 4): ("ssai", "c.shift = {s} + ({t} & 1) * 16"),
    (0, 4, "r", 14): ("nsa", "{T} = 31 - max({Ss}, ~{Ss}).bit_length()"),
    (0, 4, "r", 15): ("nsau", "{T} = 32 - {S}.bit_length()"),
    (0, 6, "s", 0): ("neg", "{R} = -{T} & {M}"),
    (0, 6, "s", 1): ("abs", "{R} = abs({Ts})"),
    (10, 15, "t", 0): ("mov.s", "f[{r}] = f[{s}]"),
    (10, 15, "t", 1): ("abs.s", "f[{r}] = f[{s}] & 0x7FFFFFFF"),
    (10, 15, "t", 3): ("const.s", "f[{r}] = bits((0.0, 1.0, 2.0, 0.5)[{s} & 3])"),
    (10, 15, "t", 4): ("rfr", "{R} = f[{s}]"),
    (10, 15, "t", 5): ("wfr", "f[{r}] = {S}"),
    (10, 15, "t", 6): ("neg.s", "f[{r}] = f[{s}] ^ 0x80000000"),
}
_WAITS = {0: "isync", 1: "rsync", 2: "esync", 3: "dsync", 12: "memw", 13: "extw", 15: "nop"}
# By r. Adding 8 to it gives the opposite.
_BRANCHES = {
    0: ("bnone", "bany", "not {S} & {T}"),
    1: ("beq", "bne", "{S} == {T}"),
    2: ("blt", "bge", "{S} ^ 0x80000000 < {T} ^ 0x80000000"),
    3: ("bltu", "bgeu", "{S} < {T}"),
    4: ("ball", "bnall", "not ~{S} & {T}"),
    5: ("bbc", "bbs", "not {S} >> ({T} & 31) & 1"),
    6: ("bbci", "bbsi", "not {S} >> {t} & 1"),
    7: ("bbci", "bbsi", "not {S} >> 16 + {t} & 1"),
}


def size_of(first_byte: int) -> int:
    """Return the length in bytes of the instruction that starts with this byte.

    The ESP32-S3's vector instructions are those of four bytes.
    """
    op0 = first_byte & 15
    if op0 < 8:
        return 3
    return 2 if op0 < 14 else 4


def decode(word: int, address: int) -> Instruction | None:
    """Return the instruction at `address`, or None if the interpreter lacks it. `word` holds its bytes."""
    op0, t, s, r = word & 15, word >> 4 & 15, word >> 8 & 15, word >> 12 & 15
    if op0 >= 8:
        return _narrow(op0, r, s, t, address)
    word &= 0xFF_FFFF
    if op0 == 0:
        return _registers(word >> 16 & 15, word >> 20, r, s, t, address)
    if op0 == 1:
        literal = (address + 3 & ~3) + ((word >> 8) - 0x1_0000) * 4 & 0xFFFF_FFFF
        return Instruction("l32r", 3, f"a[{t}] = L4[{literal >> 12}][{literal >> 2 & 1023}]", literal=literal)
    if op0 in (2, 3):
        return (_with_byte if op0 == 2 else _float_memory)(r, s, t, word >> 16)
    if op0 == 5:
        target = (address & ~3) + 4 + 4 * sign_extended(word >> 6, 18) & 0xFFFF_FFFF
        code = f"c.call({t & 3}, {address + 3}); return {target}"
        return Instruction(f"call{4 * (t & 3)}", 3, code, target=target, ends=True)
    if op0 == 6:
        return _jumps(word, r, s, t, address)
    if op0 == 7:
        *names, condition = _BRANCHES[r & 7]
        return _branch(names, r >> 3, _fill(condition, r, s, t), address + 4 + sign_extended(word >> 16, 8))
    return None


def _fill(template: str, r: int, s: int, t: int) -> str:
    return template.format(
        **{"r": r, "s": s, "t": t, "R": f"a[{r}]", "S": f"a[{s}]", "T": f"a[{t}]", "M": _M},
        **{name: f"((a[{n}] ^ 0x80000000) - 0x80000000)" for name, n in (("Ss", s), ("Ts", t))},
        **{name: f"real(f[{n}])" for name, n in (("X", r), ("Y", s), ("Z", t))},
    )


def _branch(names: list[str], opposite: int, condition: str, target: int, size: int = 3) -> Instruction:
    condition = f"not ({condition})" if opposite else condition
    return Instruction(names[opposite], size, condition=condition, target=target & 0xFFFF_FFFF)


def _load(into: str, s: int, offset: int, width: int) -> str:
    value = f"L{width}[x >> 12][(x & 4095) >> {width // 2}]"
    slow = f"load(x, {width}) if x & {width - 1} else " if width > 1 else ""
    return f"x = a[{s}] + {offset}; {into} = {slow}{value}"


def _store(value: str, s: int, offset: int, width: int) -> str:
    value += f" & {256**width - 1}" if width < 4 else ""
    quick = f"S{width}[x >> 12][(x & 4095) >> {width // 2}] = {value}"
    return f"x = a[{s}] + {offset}\n" + (
        f"if x & {width - 1}: store(x, {width}, {value})\nelse: {quick}" if width > 1 else quick
    )


def _narrow(op0: int, r: int, s: int, t: int, address: int) -> Instruction | None:
    if op0 == 8:
        return Instruction("l32i.n", 2, _load(f"a[{t}]", s, 4 * r, 4))
    if op0 == 9:
        return Instruction("s32i.n", 2, _store(f"a[{t}]", s, 4 * r, 4))
    if op0 == 10:
        return Instruction("add.n", 2, f"a[{r}] = a[{s}] + a[{t}] & {_M}")
    if op0 == 11:
        return Instruction("addi.n", 2, f"a[{r}] = a[{s}] + {t or -1} & {_M}")
    if op0 == 12 and t < 8:
        value = t << 4 | r
        return Instruction("movi.n", 2, f"a[{s}] = {(value - 128 if value >= 96 else value) & 0xFFFF_FFFF}")
    if op0 == 12:
        return _branch(["beqz.n", "bnez.n"], t >> 2 & 1, f"not a[{s}]", address + 4 + ((t & 3) << 4 | r), 2)
    if (op0, r) == (13, 0):
        return Instruction("mov.n", 2, f"a[{t}] = a[{s}]")
    if (op0, r, t) == (13, 15, 3):
        return Instruction("nop.n", 2)
    return _return(t, ".n", 2) if (op0, r) == (13, 15) and t < 2 else None


def _return(is_windowed: int, suffix: str, size: int) -> Instruction:
    name, code = ("retw", "return c.rotate_back()") if is_windowed else ("ret", "return a[0]")
    return Instruction(name + suffix, size, code, ends=True)


def _registers(op1: int, op2: int, r: int, s: int, t: int, address: int) -> Instruction | None:
    form = _REGISTER_FORMS.get((op1, op2))
    for field in (("r", r), ("s", s), ("t", t)):
        form = form or _SUBFORMS.get((op1, op2, *field))
    if form:
        return Instruction(form[0], 3, _fill(form[1], r, s, t))
    if op1 in (4, 5):
        return Instruction("extui", 3, f"a[{r}] = a[{t}] >> {(op1 & 1) << 4 | s} & {(2 << op2) - 1}")
    if op1 == 3 and op2 < 2 and (name := _SPECIAL.get(r << 4 | s)):
        return (
            Instruction("wsr", 3, f"c.{name} = a[{t}]")
            if op2
            else Instruction("rsr", 3, f"a[{t}] = c.{name}")
        )
    if (op1, op2, r) == (0, 0, 2) and t in _WAITS:
        return Instruction(_WAITS[t], 3)
    if (op1, op2, r) != (0, 0, 0):
        return None
    if t >= 12:
        code = f"x = a[{s}]; c.call({t & 3}, {address + 3}); return x"
        return Instruction(f"callx{4 * (t & 3)}", 3, code, ends=True)
    if t == 10:
        return Instruction("jx", 3, f"return a[{s}]", ends=True)
    return _return(t & 1, "", 3) if t in (8, 9) else None


def _with_byte(r: int, s: int, t: int, byte: int) -> Instruction | None:
    register = f"a[{t}]"
    if r in (0, 1, 2, 11):
        name, width = {0: ("l8ui", 1), 1: ("l16ui", 2), 2: ("l32i", 4), 11: ("l32ai", 4)}[r]
        return Instruction(name, 3, _load(register, s, byte * width, width))
    if r in (4, 5, 6, 15):
        name, width = {4: ("s8i", 1), 5: ("s16i", 2), 6: ("s32i", 4), 15: ("s32ri", 4)}[r]
        return Instruction(name, 3, _store(register, s, byte * width, width))
    forms = {
        9: ("l16si", f"{_load('x', s, 2 * byte, 2)}; {register} = (x ^ 32768) - 32768 & {_M}"),
        10: ("movi", f"{register} = {sign_extended(s << 8 | byte, 12) & 0xFFFF_FFFF}"),
        12: ("addi", f"{register} = a[{s}] + {sign_extended(byte, 8)} & {_M}"),
        13: ("addmi", f"{register} = a[{s}] + {sign_extended(byte, 8) * 256} & {_M}"),
        14: (
            "s32c1i",
            f"{_load('y', s, 4 * byte, 4)}\nif y == c.compare: store(x, 4, {register})\n{register} = y",
        ),
    }
    return Instruction(forms[r][0], 3, forms[r][1]) if r in forms else None


def _float_memory(r: int, s: int, t: int, byte: int) -> Instruction | None:
    if r & 3:
        return None
    name, access = ("ssi", _store) if r & 4 else ("lsi", _load)
    if r & 8:  # the ESP32's unit adds the offset afterwards
        return Instruction(f"{name}p", 3, f"{access(f'f[{t}]', s, 0, 4)}\na[{s}] = x + {4 * byte} & {_M}")
    return Instruction(name, 3, access(f"f[{t}]", s, 4 * byte, 4))


def _jumps(word: int, r: int, s: int, t: int, address: int) -> Instruction | None:
    n, m, after = t & 3, t >> 2, address + 4
    near, signed = after + sign_extended(word >> 16, 8), _fill("{Ss}", r, s, t)
    if n == 0:
        target = after + sign_extended(word >> 6, 18) & 0xFFFF_FFFF
        return Instruction("j", 3, f"return {target}", target=target, ends=True)
    if n == 1:
        names, condition = (["bltz", "bgez"], f"a[{s}] >> 31") if m & 2 else (["beqz", "bnez"], f"not a[{s}]")
        return _branch(names, m & 1, condition, after + sign_extended(word >> 12, 12))
    if n == 2:
        names, relation = (["blti", "bgei"], "<") if m & 2 else (["beqi", "bnei"], "==")
        return _branch(names, m & 1, f"{signed} {relation} {_CONSTANTS[r]}", near)
    if m == 0:
        return Instruction("entry", 3, f"c.rotate({s}, {8 * (word >> 12)})")
    if m > 1:
        return _branch(["bltui", "bgeui"], m & 1, f"a[{s}] < {_UNSIGNED_CONSTANTS[r]}", near)
    if r < 2:
        return _branch(["bf", "bt"], r, f"not b[{s}]", near)
    if r not in (8, 9, 10):
        return None
    name, skip = {8: ("loop", "False"), 9: ("loopnez", f"not a[{s}]"), 10: ("loopgtz", f"{signed} <= 0")}[r]
    end = after + (word >> 16)
    code = f"c.loop_start, c.loop_end, c.loop_count = {address + 3}, {end}, a[{s}] - 1 & {_M}"
    return Instruction(name, 3, code, condition=skip, target=end)
