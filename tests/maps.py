"""Small GNU ld maps for tests, written row by row or made by a real link."""

import subprocess
from pathlib import Path

from budget.linkmap.reader import read_image
from tests.support import attribute, needs_programs

FLASH, RAM = 0x0800_0000, 0x2000_0000
REGIONS = (("FLASH", FLASH, 0x10000, "xr"), ("RAM", RAM, 0x8000, "xrw"))
TFLM = "lib/libtensorflow-microlite.a"

needs_lld = needs_programs("ld.lld")


def section(name, address, *rows, load=None):
    """An output section. A row is (input section, size, file, symbols at its start...), or bytes of fill."""
    lines, cursor = [], address
    for row in rows:
        source, size, file, *symbols = ("*fill*", row, "") if isinstance(row, int) else row
        lines.append(f" {_column(source, 15)}{cursor:#010x} {size:#10x} {file}")
        lines += [f"{'':16}{cursor:#010x}{'':16}{symbol}" for symbol in symbols]
        cursor += size
    loaded = "" if load is None else f" load address {load:#010x}"
    return "\n".join([f"\n{_column(name, 16)}{address:#010x} {cursor - address:#10x}{loaded}", *lines, ""])


def _column(name, width):
    return name.ljust(width) if len(name) < width - 1 else f"{name}\n{'':16}"


def gnu_map(*sections, regions=REGIONS, head="", tail=""):
    table = "".join(
        f"{name:16} {start:#010x}         {size:#010x}         {how}\n" for name, start, size, how in regions
    )
    return (
        f"{head}\nMemory Configuration\n\nName             Origin             Length             Attributes\n"
        f"{table}*default*        0x00000000         0xffffffff\n\nLinker script and memory map\n"
        f"{''.join(sections)}OUTPUT(firmware.elf elf32-littlearm)\n{tail}"
    )


def kws_map(path="app.map", *, kernels="cmsis-nn", static_memory=True, printf=0, flash=0x80000):
    """Write the map of a firmware around the example's model, and return its path.

    It takes 65,144 B of Flash, 8,000 of them for the kernels, and 25,088 B of SRAM. `printf` adds Flash.
    """

    def code(symbol, size, member, archive=TFLM):
        return f".text.{symbol}", size, f"{archive}({member}.o)"

    inner = {"cmsis-nn": "arm_convolve_s8", "reference": "_ZN6tflite8ConvEvalEv"}[kernels]
    text = [
        (".text.main", 1000, "main.o", "main"),
        code("_ZN6tflite16MicroInterpreter6InvokeEv", 4000, "micro_interpreter"),
        code("_ZN6tflite14MicroAllocator6CreateEPhj", 2000, "micro_allocator"),
        code("_ZN6tflite16Register_CONV_2DEv", 700, "conv"),
        code("_ZN6tflite26Register_DEPTHWISE_CONV_2DEv", 100, "depthwise_conv"),
        code("_ZN6tflite24Register_FULLY_CONNECTEDEv", 100, "fully_connected"),
        code("_ZN6tflite24Register_AVERAGE_POOL_2DEv", 100, "pooling"),
        code(inner, 5000, inner if kernels == "cmsis-nn" else "conv"),
        code("_ZN6tflite16Register_SOFTMAXEv", 2000, "softmax"),
        code("memcpy", 1000, "memcpy", "lib/libc_nano.a"),
        (".rodata.g_model", 49_144, "model.o", "g_model"),
        *([code("_vfprintf_r", printf, "vfprintf", "lib/libc_nano.a")] if printf else []),
    ]
    bss = [
        (".bss.tensor_arena", 24_576, "main.o", "tensor_arena"),
        (".bss.samples", 512, "main.o", "samples"),
    ]
    # Without TF_LITE_STATIC_MEMORY, common.cc has more functions for the linker to discard.
    unused = ["TfLiteIntArrayGetSizeInBytes"]
    unused += [] if static_memory else ["TfLiteIntArrayCreate", "TfLiteTensorReset"]
    discarded = "".join(f" .text.{name}\n{'':16}0x00000000       0x20 {TFLM}(common.o)\n" for name in unused)
    Path(path).write_text(
        gnu_map(
            section(".text", FLASH, *text),
            section(".bss", RAM, *bss),
            regions=(("FLASH", FLASH, flash, "xr"), ("RAM", RAM, 0x20000, "xrw")),
            head=f"Discarded input sections\n\n{discarded}",
        )
    )
    return path


def image_of(folder, text):
    path = folder / "firmware.map"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_image(path)


def footprint_of(folder, *sections, regions=REGIONS, **hints):
    return attribute(image_of(folder, gnu_map(*sections, regions=regions)), **hints)


def sizes(footprint):
    """(Flash, SRAM) by component."""
    return {component.name: (component.flash, component.sram) for component in footprint.components}


def parts(footprint, component):
    return {part.name: (part.flash, part.sram) for part in footprint.component(component).parts}


def contributors(footprint, component):
    return [row for part in footprint.component(component).parts for row in part.contributors]


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
