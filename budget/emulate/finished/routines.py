"""Stand-ins for the arithmetic and string routines in a chip's ROM, or on the RP2350's coprocessor."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from budget.emulate import numbers
from budget.emulate.cpu import WORD, Trap
from budget.emulate.host import Host
from budget.emulate.unicorn_cpu import CortexM
from budget.files import MIB

_LONGEST_COPY, _LONGEST_TEXT = 64 * MIB, 4096
# The letters of a signature: signed and unsigned integers of 32 and 64 bits, a float and a double.
_SIZES = {"i": 4, "u": 4, "l": 8, "q": 8, "f": 4, "d": 8}


def _order(unordered: int) -> Callable[[float, float], int]:
    return lambda x, y: unordered if _is_unordered(x, y) else (x > y) - (x < y)


def _is_unordered(x: float, y: float) -> bool:
    return math.isnan(x) or math.isnan(y)


def _total(function: Callable[..., float]) -> Callable[..., float]:
    """Wrap a function of `math` so that it gives C's value where Python raises."""

    def total(*values: float) -> float:
        try:
            return function(*values)
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if function is math.log and not values[0] else math.nan

    return total


def _same(value: float) -> float:
    return value


def _arithmetic() -> dict[str, tuple[str, Callable[..., Any]]]:
    table: dict[str, tuple[str, Callable[..., Any]]] = {
        "__extendsfdf2": ("f>d", _same),
        "__truncdfsf2": ("d>f", _same),
        "__aeabi_f2d": ("f>d", _same),
        "__aeabi_d2f": ("d>f", _same),
        "__ashldi3": ("qu>q", lambda x, n: x << (n & 63)),
        "__ashrdi3": ("lu>l", lambda x, n: x >> (n & 63)),
        "__lshrdi3": ("qu>q", lambda x, n: x >> (n & 63)),
        "__bswapsi2": ("u>u", lambda x: int.from_bytes(x.to_bytes(4, "little"), "big")),
        "__bswapdi2": ("q>q", lambda x: int.from_bytes(x.to_bytes(8, "little"), "big")),
        "abs": ("i>i", abs),
        "labs": ("i>i", abs),
    }
    basics = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": numbers.quotient}
    for x, mode, suffix in (("f", "sf", "f"), ("d", "df", "")):
        for name, function in basics.items():
            table[f"__{name}{mode}3"] = table[f"__aeabi_{x}{name}"] = (f"{x}{x}>{x}", function)
        table[f"__aeabi_{x}rsub"] = (f"{x}{x}>{x}", lambda a, b: b - a)
        table[f"__neg{mode}2"] = (f"{x}>{x}", operator.neg)
        for name, unordered in {"eq": 1, "ne": 1, "lt": 1, "le": 1, "gt": -1, "ge": -1}.items():
            table[f"__{name}{mode}2"] = (f"{x}{x}>i", _order(unordered))
        table[f"__unord{mode}2"] = table[f"__aeabi_{x}cmpun"] = (f"{x}{x}>i", _is_unordered)
        for name in ("eq", "lt", "le", "ge", "gt"):
            table[f"__aeabi_{x}cmp{name}"] = (f"{x}{x}>i", getattr(operator, name))
        for n, size, arm in (("i", "si", "i"), ("u", "si", "ui"), ("l", "di", "l"), ("q", "di", "ul")):
            is_signed = n in "il"
            to_whole = partial(numbers.whole, width=8 * _SIZES[n], is_signed=is_signed)
            table[f"__fix{'' if is_signed else 'uns'}{mode}{size}"] = (f"{x}>{n}", to_whole)
            table[f"__float{'' if is_signed else 'un'}{size}{mode}"] = (f"{n}>{x}", _same)
            table[f"__aeabi_{x}2{arm}z"], table[f"__aeabi_{arm}2{x}"] = (
                (f"{x}>{n}", to_whole),
                (f"{n}>{x}", _same),
            )
        for name in ("sqrt", "exp", "log", "sin", "cos", "tan"):
            table[name + suffix] = (f"{x}>{x}", _total(getattr(math, name)))
        table[f"atan2{suffix}"] = (f"{x}{x}>{x}", math.atan2)
        table[f"__ieee754_sqrt{suffix}"] = table[f"sqrt{suffix}"]
    for n, size, u in (("i", "si", ""), ("u", "si", "u"), ("l", "di", ""), ("q", "di", "u")):
        table[f"__{u}div{size}3"] = (f"{n}{n}>{n}", lambda a, b: numbers.divide(a, b)[0])
        table[f"__{u}mod{size}3"] = (f"{n}{n}>{n}", lambda a, b: numbers.divide(a, b)[1])
        # The Pico SDK gives `idiv` and `idivmod` one address.
        for name in ("idiv", "idivmod") if size == "si" else ("ldivmod",):
            table[f"__aeabi_{u}{name}"] = (f"{n}{n}>{n}{n}", numbers.divide)
    for n, size, width in (("u", "si", 32), ("q", "di", 64)):
        table[f"__mul{size}3"] = (f"{n}{n}>{n}", operator.mul)
        table[f"__clz{size}2"] = (f"{n}>i", lambda x, width=width: width - x.bit_length())
        table[f"__ctz{size}2"] = (f"{n}>i", lambda x, width=width: (x & -x).bit_length() - 1 if x else width)
        table[f"__ffs{size}2"] = (f"{n}>i", lambda x: (x & -x).bit_length())
        table[f"__popcount{size}2"] = (f"{n}>i", int.bit_count)
    return table


ARITHMETIC = _arithmetic()
# Arm's comparisons that answer in the flags: the size of their operands, and whether they take them reversed.
FLAG_SETTING = {
    f"__aeabi_c{letter}{name}": (_SIZES[letter], name == "rcmple")
    for letter in "fd"
    for name in ("cmpeq", "cmple", "rcmple")
}


def compare_into_flags(machine: Host, name: str) -> None:
    """Do what the comparison of that name does, and return from it with every register as it was."""
    (size, is_reversed), cpu = FLAG_SETTING[name], machine.cpu
    words = b"".join(cpu.argument(index).to_bytes(4, "little") for index in range(4))
    x, y = (numbers.real(int.from_bytes(words[at : at + size], "little"), size) for at in (0, size))
    if is_reversed:
        x, y = y, x
    if not isinstance(cpu, CortexM):
        raise Trap(f"a call to {name}, which is for Arm")
    cpu.set_flags(zero=x == y, carry=not x < y)
    machine.leave()


def calculate(machine: Host, name: str) -> None:
    """Do what the routine of that name does, and return from it."""
    signature, function = ARITHMETIC[name]
    takes, gives = signature.split(">")
    cpu, values, word, register = machine.cpu, [], 0, 0
    # Arm's run-time helpers take floats in the integer registers, whatever other functions do.
    widest = 0 if name.startswith("__aeabi") else machine.program.float_registers
    for kind in takes:
        size = _SIZES[kind]
        if kind in "fd" and size <= widest:
            pattern, register = cpu.float_argument(register, size), register + 1
        else:
            pattern = cpu.argument(word) | (cpu.argument(word + 1) << 32 if size == 8 else 0)
            word += size // 4
        negative = pattern >> 8 * size - 1 << 8 * size if kind in "il" else 0
        values.append(numbers.real(pattern, size) if kind in "fd" else pattern - negative)
    try:
        result = function(*values)
    except ZeroDivisionError:
        raise Trap("a division by zero") from None
    words: list[int] = []
    for kind, value in zip(gives, result if len(gives) > 1 else [result], strict=True):
        size = _SIZES[kind]
        pattern = numbers.bits(value, size) if kind in "fd" else int(value)
        if kind in "fd" and size <= widest:
            cpu.set_float_result(pattern, size)
        else:
            words += (pattern >> shift & WORD for shift in range(0, 8 * size, 32))
    machine.leave(*words)


def text_at(machine: Host, address: int, most: int = _LONGEST_TEXT) -> bytes:
    """Return the C string at an address, without its NUL, and cut to `most` bytes."""
    text = b""
    while len(text) < most and b"\0" not in text[-64:]:
        text += machine.read(address + len(text), 64 - (address + len(text)) % 64)
    return text.partition(b"\0")[0][:most]


def _bounded(machine: Host, size: int) -> int:
    if size > _LONGEST_COPY:
        raise Trap(f"a copy of {size:,} B")
    machine.charge(size // 8)
    return size


def _put(machine: Host, address: int, content: bytes) -> int:
    machine.cpu.store(address, content)
    return address


def _copy(machine: Host, to: int, source: int, size: int) -> int:
    return _put(machine, to, machine.read(source, _bounded(machine, size)))


def _fill(machine: Host, to: int, value: int, size: int) -> int:
    return _put(machine, to, bytes([value & 255]) * _bounded(machine, size))


def _compare(first: bytes, second: bytes) -> int:
    return (first > second) - (first < second)


def _find(content: bytes, value: int, address: int) -> int:
    return address + content.index(value & 255) if value & 255 in content else 0


# Each is given the machine and three arguments.
STRINGS: dict[str, Callable[[Host, int, int, int], int]] = {
    **{f"{name}{n}": _copy for name in ("__aeabi_memcpy", "__aeabi_memmove") for n in ("", "4", "8")},
    **{f"__aeabi_memset{n}": lambda m, to, size, value: _fill(m, to, value, size) for n in ("", "4", "8")},
    "memcpy": _copy,
    "memmove": _copy,
    "memset": _fill,
    "bzero": lambda m, to, size, _: _fill(m, to, 0, size),
    "memcmp": lambda m, a, b, size: _compare(m.read(a, _bounded(m, size)), m.read(b, size)),
    "memchr": lambda m, a, value, size: _find(m.read(a, _bounded(m, size)), value, a),
    "strlen": lambda m, a, *_: len(text_at(m, a)),
    "strnlen": lambda m, a, most, _: len(text_at(m, a, min(most, _LONGEST_TEXT))),
    "strcmp": lambda m, a, b, _: _compare(text_at(m, a), text_at(m, b)),
    "strncmp": lambda m, a, b, most: _compare(*(text_at(m, x, min(most, _LONGEST_TEXT)) for x in (a, b))),
    "strchr": lambda m, a, value, _: _find(text_at(m, a) + b"\0", value, a),
    "strcpy": lambda m, to, a, _: _put(m, to, text_at(m, a) + b"\0"),
    "strncpy": lambda m, to, a, size: _put(m, to, text_at(m, a)[:size].ljust(_bounded(m, size), b"\0")),
}


def stand_in(machine: Host, name: str) -> Callable[[], None] | None:
    """Return the hook that does the work of the routine of that name, or None if it is not known."""
    if name in STRINGS:
        return lambda: machine.leave(STRINGS[name](machine, *map(machine.cpu.argument, range(3))))
    if name in FLAG_SETTING:
        return partial(compare_into_flags, machine, name)
    return partial(calculate, machine, name) if name in ARITHMETIC else None
