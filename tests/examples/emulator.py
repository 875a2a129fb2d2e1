"""Runs the example's firmware from reset, on an emulated core with nothing but the board's memory."""

import struct
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile
from unicorn import UC_ARCH_ARM, UC_MODE_MCLASS, UC_MODE_THUMB, UC_PROT_EXEC, UC_PROT_READ, Uc, arm_const

OK, NO_INFERENCE_CODE = 1, 2  # from inference.h
_SYSTEM_CONTROL = 0xE000E000
_SECONDS = 120


@dataclass(frozen=True)
class Result:
    status: int
    scores: bytes
    arena_used: int
    arena_size: int


def run_firmware(path, board):
    core = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
    core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    flash, sram = board.bank("flash"), board.bank("sram")
    core.mem_map(flash.origin, flash.length, UC_PROT_READ | UC_PROT_EXEC)
    core.mem_map(sram.origin, sram.length)
    core.mem_write(sram.origin, b"\xa5" * sram.length)  # as after power-on, it is not zero
    core.mem_map(_SYSTEM_CONTROL, 0x1000)
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        for segment in elf.iter_segments("PT_LOAD"):
            if segment["p_filesz"]:
                core.mem_write(segment["p_paddr"], segment.data())
        symbols = elf.get_section_by_name(".symtab")
        halt, result, arena = (
            symbols.get_symbol_by_name(name)[0] for name in ("Halt", "result", "_ZN3kws5arenaE")
        )
    stack, reset = struct.unpack("<2I", core.mem_read(flash.origin, 8))
    core.reg_write(arm_const.UC_ARM_REG_SP, stack)
    core.emu_start(reset, halt["st_value"] & ~1, timeout=_SECONDS * 10**6)
    status, scores, size, used = struct.unpack("<4I", core.mem_read(result["st_value"], 16))
    return Result(status, bytes(core.mem_read(scores, size)) if size else b"", used, arena["st_size"])
