"""Name the library's code and data for the generated source, and copy what has no name outside its file.

A kernel's Eval is as a rule local to its file, and the only way to it is its registration, which also links
its Prepare. So its machine code is copied from the user's library, as assembly whose calls the user's linker
resolves. A routine that calls one which no inference enters is copied too, with a trap in that call's place.
"""

import hashlib
import re
import struct
from collections.abc import Collection, Iterator
from typing import NamedTuple

from budget.bake.linked import Extent, Linked, Relocation
from budget.bake.recording import Refusal
from budget.emulate.finished.thumb import Instruction
from budget.linkmap.executable import symbol_at
from budget.names import BAKED_SUFFIX, UNREACHED

_NONE, _WORD, _CALL, _JUMP, _LOW_HALF, _HIGH_HALF, _BRANCH = 0, 2, 10, 30, 47, 48, 51  # Arm's R_ARM_ numbers
_CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
_PER_LINE = 12


class Name(NamedTuple):
    """An address as a symbol that the firmware's linker knows, and a distance from it."""

    symbol: str
    offset: int
    is_function: bool

    def __str__(self) -> str:
        return f"{self.symbol}{self.offset:+}" if self.offset else self.symbol


class _Use(NamedTuple):
    """Four bytes of a section that refer to an address."""

    kind: int
    target: int  # within the thing that is meant
    detail: str = ""  # the instruction's register, or its condition
    addend: int = 0  # from there to the address, as for a pointer just past a table
    symbol: str = ""  # the global name that it uses. Another at that address may be called in another way


class Lifter:
    """Gives each address of the first run a name, and collects the sections that have to be copied."""

    def __init__(self, linked: Linked, idle: Collection[int]) -> None:
        """`idle` are the addresses of the routines that are to become traps."""
        self._linked, self._program, self._idle = linked, linked.program, idle
        self._uses: dict[Extent, dict[int, _Use]] = {}
        self._labels: dict[Extent, str] = {}
        self._is_copied: dict[Extent, bool] = {}
        self._has_trap = False

    def name(self, address: int) -> Name:
        """Return the name of an address, which for a function has the Thumb bit set."""
        if address & ~1 in self._idle:
            self._has_trap = True
            return Name(UNREACHED, 0, is_function=True)
        is_function = symbol_at(self._program.functions, address) is not None
        start = address & ~1 if is_function else address
        if extent := self._copied(address):
            return Name(self._label(extent), start - extent.start, is_function)
        symbol = symbol_at(self._linked.public, address)
        assert symbol
        return Name(symbol.name, start - symbol.address, is_function)

    def assembly(self) -> list[str]:
        """Return the lines that define every copy which has been named, and all that those need."""
        lines, done = list[str](), set[Extent]()
        while pending := [extent for extent in self._labels if extent not in done]:
            for extent in pending:
                done.add(extent)
                lines += _section(
                    self._labels[extent], self._is_code(extent), _alignment(extent), self._body(extent)
                )
        return lines + (_section(UNREACHED, True, 2, iter([".inst.n 0xdeff"])) if self._has_trap else [])

    def _copied(self, address: int) -> Extent | None:
        """Return the section that is copied for an address, or None if the library's own is used."""
        extent = self._extent(address)
        if symbol_at(self._linked.public, address) is None:
            if extent.is_writable:
                raise Refusal(
                    f"a kernel uses {self._linked.variable_at(address)}, a variable that is local to its file"
                )
            return extent
        if extent not in self._is_copied:
            self._is_copied[extent] = self._is_code(extent) and self._leads_to_trap(extent)
        return extent if self._is_copied[extent] else None

    def _extent(self, address: int) -> Extent:
        extent = self._linked.extent_at(address)
        # The linker merges strings, and the map does not show where one ends.
        if extent is None or re.search(r"\.str\d", extent.name):
            text = self._program.read(address, 4096).partition(b"\0")[0]
            return Extent(address, address + len(text) + 1, ".rodata", "", is_writable=False)
        return extent

    def _is_code(self, extent: Extent) -> bool:
        return symbol_at(self._program.functions, extent.start) is not None

    def _leads_to_trap(self, extent: Extent) -> bool:
        """Whether a function of the library calls an idle routine, however indirectly, and can be copied."""
        targets = {use.target for each in self._closure(extent) for use in self._uses_of(each).values()}
        is_shared = any(
            self._extent(t).is_writable and not symbol_at(self._linked.public, t) for t in targets
        )
        return not is_shared and any(target & ~1 in self._idle for target in targets)

    def _closure(self, first: Extent) -> list[Extent]:
        """Return this section and the library's read-only ones that it leads to, short of idle routines."""
        found = [first] if self._linked.is_from_library(first.start) else []
        for extent in found:
            for target in (use.target for use in self._uses_of(extent).values()):
                other = self._extent(target)
                is_followed = self._linked.is_from_library(target) and target & ~1 not in self._idle
                if is_followed and not other.is_writable and other not in found:
                    found.append(other)
        return found

    def _label(self, extent: Extent) -> str:
        """Return a copy's symbol. It stands for the content, so models with the same copy share it."""
        if extent not in self._labels:
            digest = hashlib.sha256()
            for each in self._closure(extent) or [extent]:
                digest.update(self._without_uses(each))
                for use in self._uses_of(each).values():
                    symbol = symbol_at(self._linked.public, use.target)
                    text = (
                        self._without_uses(self._extent(use.target))
                        if symbol is None
                        else symbol.name.encode()
                    )
                    digest.update(b"trap" if use.target & ~1 in self._idle else text + b"%d" % use.addend)
            symbol = symbol_at(self._program.functions, extent.start) or symbol_at(
                self._program.objects, extent.start
            )
            stem = symbol.name if symbol else "budget_constant"
            # Many a kernel's function is just called Eval, so its file says which op it serves.
            file = re.sub(
                r"\W", "_", extent.member.rpartition("/")[2].partition(".")[0].lower(), flags=re.ASCII
            )
            self._labels[extent] = (
                f"{stem}{BAKED_SUFFIX}{file or 'text'}.{int.from_bytes(digest.digest()[:5])}"
            )
        return self._labels[extent]

    def _without_uses(self, extent: Extent) -> bytes:
        content = bytearray(self._program.read(extent.start, extent.end - extent.start))
        for address in self._uses_of(extent) if content else ():
            content[address - extent.start : address - extent.start + 4] = bytes(4)
        return bytes(content)

    def _uses_of(self, extent: Extent) -> dict[int, _Use]:
        if extent not in self._uses:
            found = [
                each for each in self._linked.relocations(extent.start, extent.end) if each.kind != _NONE
            ]
            self._uses[extent] = {each.address: self._use(each, found, extent) for each in found}
        return self._uses[extent]

    def _use(self, relocation: Relocation, others: list[Relocation], extent: Extent) -> _Use:
        """Return what a relocation refers to."""
        address, detail = self._linked_address(relocation, others, extent)
        if symbol := self._linked.public_symbols.get(relocation.symbol):
            start = symbol.address | bool(symbol_at(self._program.functions, symbol.address))
            return _Use(relocation.kind, start, detail, address - start, symbol.name)
        # What is local is in the same file. So this is the end of a table there, not the start of another's.
        ours, before = self._extent(address), self._extent(address - 1)
        is_end = ours.member and ours.member != extent.member == before.member
        return (
            _Use(relocation.kind, address - 1, detail, 1)
            if is_end
            else _Use(relocation.kind, address, detail)
        )

    def _linked_address(
        self, relocation: Relocation, others: list[Relocation], extent: Extent
    ) -> tuple[int, str]:
        """Read a relocation's address from the linked bytes, with its register or its condition."""
        address, kind, symbol = relocation
        first, second = struct.unpack("<HH", self._program.read(address, 4))
        if kind == _WORD:
            return second << 16 | first, ""
        if kind in (_CALL, _JUMP, _BRANCH) and (target := Instruction(address, first, second).target):
            return target | 1, _CONDITIONS[first >> 6 & 15] if kind == _BRANCH else ""
        if kind in (_LOW_HALF, _HIGH_HALF):
            # The low half comes first. Its high half is the next with the same symbol and register.
            position, (own, register) = others.index(relocation), self._half(address)
            for other in others[position + 1 :] if kind == _LOW_HALF else others[:position][::-1]:
                value, its_register = self._half(other.address)
                if (other.kind, other.symbol, its_register) == (
                    _LOW_HALF + _HIGH_HALF - kind,
                    symbol,
                    register,
                ):
                    return value << 16 | own if kind == _LOW_HALF else own << 16 | value, f"r{register}"
        raise Refusal(f"{extent.name} has a relocation of type {kind}, as position-independent code has")

    def _half(self, address: int) -> tuple[int, int]:
        """Return the value and the register of a MOVW or a MOVT."""
        first, second = struct.unpack("<HH", self._program.read(address, 4))
        value = (first & 0xF) << 12 | (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF
        return value, second >> 8 & 0xF

    def _body(self, extent: Extent) -> Iterator[str]:
        uses, position = self._uses_of(extent), extent.start
        for address in (*uses, extent.end):
            yield from _plain(self._program.read(position, address - position), self._is_code(extent))
            if use := uses.get(address):
                name = self.name(use.target)
                if use.symbol and name.symbol != UNREACHED and not self._copied(use.target):
                    name = name._replace(symbol=use.symbol, offset=0)
                name = name._replace(offset=name.offset + use.addend)
                yield {
                    _WORD: f".4byte {name}",
                    _CALL: f"bl {name}",
                    _JUMP: f"b.w {name}",
                    _BRANCH: f"b{use.detail}.w {name}",
                    _LOW_HALF: f"movw {use.detail}, #:lower16:{name}",
                    _HIGH_HALF: f"movt {use.detail}, #:upper16:{name}",
                }[use.kind]
            position = address + 4


def _alignment(extent: Extent) -> int:
    return min(extent.start & -extent.start, 4 if extent.name.startswith(".text") else 16)


def _plain(content: bytes, is_code: bool) -> Iterator[str]:
    values = (
        [f"{half:#06x}" for (half,) in struct.iter_unpack("<H", content)]
        if is_code
        else list(map(str, content))
    )
    for start in range(0, len(values), _PER_LINE):
        yield f"{'.inst.n' if is_code else '.byte'} {','.join(values[start : start + _PER_LINE])}"


def _section(label: str, is_code: bool, alignment: int, body: Iterator[str]) -> list[str]:
    """Return a section of which the linker keeps one, however many files have it."""
    name, flags, kind = (".text", "axG", "function") if is_code else (".rodata", "aG", "object")
    return [
        f".ifndef {label}",  # under LTO, two files may be assembled as one
        f'.pushsection {name}.{label},"{flags}",%progbits,{label},comdat',
        f".balign {alignment}; .weak {label}; .type {label},%{kind}",
        *([".syntax unified; .thumb; .thumb_func"] if is_code else []),
        f"{label}:",
        *body,
        f".size {label},.-{label}",
        ".popsection",
        ".endif",
    ]
