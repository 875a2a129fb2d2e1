"""Small random firmwares, each with what it needs worked out from its own numbers."""

import random
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.maps import run

K = 1024
GNU, LLD = "arm-none-eabi-ld", "ld.lld"
ARENA = 4 * K
SRAM = 0x2000_0000

FLASH_NAMES = ["FLASH", "ROM", "MRAM", "MCU_MRAM", "RRAM", "m_text", "CODE", "PROGRAM", "irom", "APP", "NVM"]
RAM_NAMES = ["RAM", "SRAM", "DTCM", "m_data", "DATA", "RAM_D1", "ram0", "MCU_TCM", "WORK"]
SECOND_NAMES = ["RAM2", "CCMRAM", "m_data_2", "AXI_SRAM", "SHARED", "OCRAM"]
UNUSED = [("BACKUP_SRAM", "sram", 0x4002_4000), ("ITCM", "sram", 0x0100_0000), ("OTP", "flash", 0x1FFF_7000)]
EXTERNAL = [
    ("PSRAM", "sram", 0x7000_0000),
    ("SDRAM", "sram", 0xC000_0000),
    ("EXTRAM", "sram", 0x6000_0000),
    ("QSPI", "flash", 0x9000_0000),
    ("OSPI_FLASH", "flash", 0x7000_0000),
]

# Ways to write each part of a script. `{limit}` is the bottom of a stack at the end of RAM.
ROUNDINGS = [". = ALIGN({page:#x});", ". = ALIGN(., {page:#x});", ". = (. + {page} - 1) & ~({page} - 1);"]
FIXED_HEAPS = [". += {heap};", ". = . + HEAP_SIZE;", "__heap_start = .; . = __heap_start + HEAP_SIZE;"]
FILLING_HEAPS = [
    ". = {limit};",
    ". = ABSOLUTE(__StackLimit);",
    ". = ABSOLUTE({limit_address:#x});",
    ". += {limit} - ABSOLUTE(.);",
]
FOLLOWING_STACKS = [
    "(NOLOAD) : ALIGN(8) {{ . += {stack}; }}",
    "(NOLOAD) : {{ . = ALIGN(8); . = . + STACK_SIZE; }}",
]
TOP_STACKS = [
    "{limit} (NOLOAD) : {{ . += {stack}; }}",
    "__StackLimit (NOLOAD) : {{ . = . + STACK_SIZE; }}",
    "__StackLimit (NOLOAD) : {{ . = ABSOLUTE(__StackTop); }}",
]
TRAILERS = [
    ".trailer {at} : {{ *(.trailer) }}",
    ".trailer : {{ . = {at}; *(.trailer) }}",
]


class Region(NamedTuple):
    name: str
    memory: str
    origin: int
    length: int


class Sizes(NamedTuple):
    text: int
    rodata: int
    data: int
    bss: int
    second: int  # in the second RAM
    external: int


class Need(NamedTuple):
    flash: int
    sram: int


def up(size, alignment):
    return -(-size // alignment) * alignment


@dataclass(frozen=True)
class Firmware:
    linker: str
    has_elf: bool
    has_board: bool
    has_attributes: bool  # (rx) and the like, in MEMORY
    chip_flash: Region
    flash: Region  # the application's slot in `chip_flash`
    ram: Region
    second: Region | None
    unused: Region | None
    external: Region | None
    skipped: int  # bytes at the start of `flash` that are left to a boot loader
    model: bytes
    arena: str | None  # "ram", "second" or "flash"
    sizes: Sizes
    page: int  # to which the code is padded
    page_form: str
    heap: int  # 0 where there is none, or it only fills RAM
    heap_form: str | None
    stack: int
    stack_form: str | None
    trailer: int  # bytes at the very end of `flash`
    trailer_form: str | None

    def __repr__(self):
        return repr({name: value for name, value in vars(self).items() if name != "model"})

    @property
    def regions(self):
        return [r for r in (self.flash, self.ram, self.second, self.unused, self.external) if r]

    def _arena_in(self, place):
        return ARENA if self.arena == place else 0

    @property
    def region_needs(self):
        """By region's name. It follows the order and the alignments of `script` and `source`."""
        text, rodata, data, bss, second, external = self.sizes
        constants = self._arena_in("flash") + up(len(self.model), 16) + up(rodata, 8)
        flash = self.skipped + up(text, self.page) + constants + up(data, 8) + self.trailer
        ram = up(data, 16) + self._arena_in("ram") + bss
        if self.heap_form or self.stack_form in FOLLOWING_STACKS:
            ram = up(ram, 8)
        ram += self.heap + self.stack
        needs = {self.flash.name: flash, self.ram.name: ram}
        if self.second:
            needs[self.second.name] = self._arena_in("second") + second
        if self.external:
            needs[self.external.name] = external
        return needs

    @property
    def need(self):
        """Of the chip's own memory."""
        needs = self.region_needs
        return Need(needs[self.flash.name], sum(needs[r.name] for r in (self.ram, self.second) if r))

    @property
    def room(self):
        return Need(self.flash.length, sum(r.length for r in (self.ram, self.second) if r))

    @property
    def doubt(self):
        """Free bytes that a map cannot tell from alignment: more, if nothing shows where the region ends."""
        alignment = 4 * K if self.linker == LLD and not self.has_board else 16
        free = {r: r.length - self.region_needs[r.name] for r in (self.flash, self.ram)}
        small = {region: size if size < alignment else 0 for region, size in free.items()}
        is_followed = (
            alignment > 16 and self.second and self.second.origin == self.ram.origin + self.ram.length
        )
        has_gap = self.heap_form not in FILLING_HEAPS and (self.stack_form in TOP_STACKS or bool(is_followed))
        return Need(small[self.flash] * (self.trailer_form == TRAILERS[0]), small[self.ram] * has_gap)

    @property
    def banks(self):
        """The board's. The map of lld has no regions, so there the board has to give the slot."""
        flash = self.flash if self.linker == LLD else self.chip_flash
        return [flash, *self.regions[1:]]

    def source(self):
        text, rodata, data, bss, second, external = self.sizes
        code, constant, variable, zeros = '"ax"', '"a"', '"aw"', '"aw",%nobits'
        homes = {"flash": (".rodata", constant), "ram": (".bss", zeros), "second": (".noinit", zeros)}
        arrays = [(".text", code, "main", 16, f".space {text}")]
        if self.arena:
            arrays += [(*homes[self.arena], "pool", 16, f".space {ARENA}")]
        arrays += [
            (".rodata", constant, "net_data", 16, '.incbin "net.tflite"'),
            (".rodata", constant, "table", 16, f".space {rodata}"),
            (".data", variable, "state", 4, f".space {data}"),
            (".bss", zeros, "samples", 16, f".space {bss}"),
        ]
        if self.second:
            arrays += [(".noinit", zeros, "queue", 4, f".space {second}")]
        if self.external:
            home = (".far_bss", zeros) if self.external.memory == "sram" else (".far_rodata", constant)
            arrays += [(*home, "frames", 4, f".space {external}")]
        lines = [
            f".section {section}.{name},{flags}\n.balign {alignment}\n.global {name}\n.type {name},%object\n"
            f"{name}: {content}\n.size {name},.-{name}\n"
            for section, flags, name, alignment, content in arrays
        ]
        if self.trailer:
            lines += [f'.section .trailer,"a"\n.space {self.trailer}\n']
        return "".join(lines)

    def script(self):
        flash, ram = self.flash.name, self.ram.name
        top = f"ORIGIN({ram}) + LENGTH({ram})"
        words = {
            "heap": self.heap,
            "stack": self.stack,
            "limit": f"{top} - {self.stack}",
            "limit_address": self.ram.origin + self.ram.length - self.stack,
            "at": f"ORIGIN({flash}) + LENGTH({flash}) - {self.trailer}",
        }
        start = f"ORIGIN({flash}) + {self.skipped}" if self.skipped else ""
        sections = [
            f".text {start} : {{ *(.text*) {self.page_form.format(page=self.page)} }} > {flash}",
            f".rodata : {{ *(.rodata*) . = ALIGN(8); }} > {flash}",
            f".data : {{ *(.data*) . = ALIGN(8); }} > {ram} AT> {flash}",
            f".bss (NOLOAD) : {{ *(.bss*) }} > {ram}",
        ]
        if self.heap_form:
            sections += [f".heap (NOLOAD) : ALIGN(8) {{ {self.heap_form.format(**words)} }} > {ram}"]
        if self.stack_form:
            sections += [f".stack {self.stack_form.format(**words)} > {ram}"]
        if self.second:
            sections += [f".noinit (NOLOAD) : {{ *(.noinit*) }} > {self.second.name}"]
        if self.external:
            kind = "(NOLOAD)" if self.external.memory == "sram" else ""
            sections += [f".far {kind} : {{ *(.far_*) }} > {self.external.name}"]
        if self.trailer_form:
            sections += [f"{self.trailer_form.format(**words)} > {flash}"]
        attributes = {"flash": "(rx)", "sram": "(rwx)"} if self.has_attributes else {}
        memory = [
            f"{r.name} {attributes.get(r.memory, '')} : ORIGIN = {r.origin:#x}, LENGTH = {r.length}"
            for r in self.regions
        ]
        symbols = [
            f"HEAP_SIZE = {self.heap:#x};",
            f"STACK_SIZE = {self.stack:#x};",
            f"__StackTop = {top};",
            "__StackLimit = __StackTop - STACK_SIZE;",
        ]
        return "\n".join(["MEMORY {", *memory, "}", *symbols, "SECTIONS {", *sections, "}", ""])

    def link(self, folder):
        """Make fw.map and fw.elf. Return what GNU ld says that each region uses; older lld cannot say."""
        folder.mkdir()
        (folder / "net.tflite").write_bytes(self.model)
        (folder / "fw.s").write_text(self.source())
        (folder / "fw.ld").write_text(self.script())
        run(folder, "arm-none-eabi-as", "fw.s", "-o", "fw.o")
        flags = ["--print-memory-usage"] * (self.linker == GNU)
        usage = run(folder, self.linker, "-T", "fw.ld", "fw.o", *flags, "-e0", "-Map=fw.map", "-o", "fw.elf")
        units = {"": 1, "K": K, "M": K**2, "G": K**3}
        return {name: int(n) * units[unit] for name, n, unit in re.findall(r"(\w+): +(\d+) ([KMG]?)B", usage)}


def random_firmwares(seed, linker, model):
    """A firmware, and the same after it has grown in both Flash and RAM."""
    chance = random.Random(f"{seed} {linker}")

    def maybe(value, odds=0.5):
        return value if chance.random() < odds else None

    def size(least=1):
        return chance.randint(least, chance.choice([300, 5_000, 90_000]))

    second = maybe(Region(chance.choice(SECOND_NAMES), "sram", 0, 0))
    heap_form = chance.choice([None, chance.choice(FIXED_HEAPS), chance.choice(FILLING_HEAPS)])
    stack_form = chance.choice([None, chance.choice(FOLLOWING_STACKS), chance.choice(TOP_STACKS)])
    trailer_form = maybe(chance.choice(TRAILERS), 0.4)
    base, offset = chance.choice([0, 0x0040_0000, 0x0800_0000]), chance.choice([0, 0, 16 * K, 0x27000])
    # The map of lld does not show where a region starts, so it cannot show that the start is skipped.
    skipped = offset if linker == GNU and chance.random() < 0.3 else 0
    old = Firmware(
        linker=linker,
        has_elf=chance.random() < 0.5,
        has_board=chance.random() < 0.5,
        has_attributes=chance.random() < 0.8,
        chip_flash=Region("BANK", "flash", base, 2 * K**2),
        flash=Region(chance.choice(FLASH_NAMES), "flash", base + offset - skipped, 0),
        ram=Region(chance.choice(RAM_NAMES), "sram", SRAM, 0),
        second=second,
        unused=maybe(Region(*chance.choice(UNUSED), 4 * K), 0.4),
        external=maybe(Region(*chance.choice(EXTERNAL), 8 * K**2), 0.4),
        skipped=skipped,
        model=model,
        arena=chance.choice(["ram", "ram", "flash", "second" if second else "ram"]),
        sizes=Sizes(*(size() for _ in Sizes._fields)),
        page=chance.choice([16, 16, 256, 4 * K]),
        page_form=chance.choice(ROUNDINGS),
        heap=up(size(), 8) if heap_form in FIXED_HEAPS else 0,
        heap_form=heap_form,
        stack=chance.choice([256, 1000, 2 * K, 8 * K]) if stack_form else 0,
        stack_form=stack_form,
        trailer=chance.choice([4, 32, 256, 4 * K]) if trailer_form else 0,
        trailer_form=trailer_form,
    )
    # By more than the alignments can take up, so that both memories need more.
    more = {name: size(32) for name in Sizes._fields if chance.random() < 0.3}
    more |= {chance.choice(["rodata", "data"]): size(32), chance.choice(["data", "bss"]): size(32)}
    new = replace(old, sizes=old.sizes._replace(**{n: getattr(old.sizes, n) + by for n, by in more.items()}))

    def fitted(region):
        """From all but full to mostly empty."""
        spare = chance.choice([0, 3 * K, 20 * K, 200 * K])
        return region._replace(length=up(new.region_needs[region.name] + spare, K))

    regions = {"flash": fitted(old.flash), "ram": fitted(old.ram)}
    if second:
        origin = chance.choice([0x1000_0000, 0x2400_0000, SRAM + regions["ram"].length])
        regions["second"] = fitted(second._replace(origin=origin))
    return replace(old, **regions), replace(new, **regions)
