"""The boards that are known by name.

Contiguous memories form one bank, as in the vendors' linker scripts. Backup and RTC memories, second views of
the same memory, and external RAM are left out. The clock is the part's rated maximum.
"""

from typing import Any

from msgspec.structs import replace

from budget.config.board import Board
from budget.cores import CORES
from budget.records.link import Bank
from budget.target import ESP_NN
from budget.units import KIB

_SRAM = 0x2000_0000  # where the Cortex-M memory map puts it
_MODM = "modm-devices, which is generated from the vendor's device files"
_PICO = "pico-sdk's memmap_default.ld; the Flash is that of the board"
_ESP = "esp-idf-size's chip data and esptool's memory map; the Flash is that of the module"


def _flash(origin: int, kib: int) -> Bank:
    return Bank("FLASH", "flash", origin, kib * KIB)


def _ram(origin: int, kib: int, name: str = "RAM") -> Bank:
    return Bank(name, "sram", origin, kib * KIB)


def _board(name: str, title: str, core: str, mhz: int, source: str, *banks: Bank) -> Board:
    return Board(name, title, core=CORES[core], clock=mhz * 10**6, banks=banks, source=source, part=name)


def _esp32(name: str, title: str, core: str, mhz: int, *banks: Bank) -> Board:
    return replace(_board(name, title, core, mhz, _ESP, *banks), usual_kernels=ESP_NN.title, chip=name)


def _stm32(name: str, title: str, core: str, mhz: int, flash: int, *rams: Bank) -> Board:
    return _board(name, title, core, mhz, _MODM, _flash(0x0800_0000, flash), *rams)


_H7_RAM = (
    _ram(0x2400_0000, 512),
    _ram(_SRAM, 128, "DTCM"),
    _ram(0, 64, "ITCM"),
    _ram(0x3000_0000, 288, "RAM_D2"),
    _ram(0x3800_0000, 64, "RAM_D3"),
)

# fmt: off
_BOARDS = (
    _stm32("stm32f401", "STM32F401xE (Nucleo-F401RE)", "cortex-m4f", 84, 512, _ram(_SRAM, 96)),
    _stm32("stm32f407", "STM32F407xG (STM32F4 Discovery)", "cortex-m4f", 168, 1024,
           _ram(_SRAM, 128), _ram(0x1000_0000, 64, "CCM")),
    _stm32("stm32f411", "STM32F411xE (Black Pill, Nucleo-F411RE)", "cortex-m4f", 100, 512, _ram(_SRAM, 128)),
    _stm32("stm32f446", "STM32F446xE (Nucleo-F446RE)", "cortex-m4f", 180, 512, _ram(_SRAM, 128)),
    _stm32("stm32f746", "STM32F746xG (32F746G Discovery)", "cortex-m7", 216, 1024,
           _ram(_SRAM, 320), _ram(0, 16, "ITCM")),
    _stm32("stm32f767", "STM32F767xI (Nucleo-F767ZI)", "cortex-m7dp", 216, 2048,
           _ram(_SRAM, 512), _ram(0, 16, "ITCM")),
    _stm32("stm32h743", "STM32H743xI (Nucleo-H743ZI, OpenMV H7)", "cortex-m7dp", 480, 2048, *_H7_RAM),
    _stm32("stm32h747", "STM32H747xI, M7 core (Portenta H7)", "cortex-m7dp", 480, 2048, *_H7_RAM),
    _stm32("stm32l476", "STM32L476xG (Nucleo-L476RG)", "cortex-m4f", 80, 1024,
           _ram(_SRAM, 96), _ram(0x1000_0000, 32, "RAM2")),
    _stm32("stm32l4r5", "STM32L4R5xI (Nucleo-L4R5ZI)", "cortex-m4f", 120, 2048, _ram(_SRAM, 640)),
    _stm32("stm32u585", "STM32U585xI (B-U585I-IOT02A)", "cortex-m33", 160, 2048,
           _ram(_SRAM, 768), _ram(0x2800_0000, 16, "SRAM4")),
    _board("nrf52832", "nRF52832-xxAA (nRF52 DK)", "cortex-m4f", 64, _MODM, _flash(0, 512), _ram(_SRAM, 64)),
    _board("nrf52840", "nRF52840 (Arduino Nano 33 BLE Sense)", "cortex-m4f", 64, _MODM,
           _flash(0, 1024), _ram(_SRAM, 256)),
    _board("nrf5340", "nRF5340, application core", "cortex-m33", 128, _MODM,
           _flash(0, 1024), _ram(_SRAM, 512)),
    _board("samd51", "ATSAMD51x19 (Wio Terminal, EdgeBadge)", "cortex-m4f", 120, _MODM,
           _flash(0, 512), _ram(_SRAM, 192)),
    _board("rp2040", "RP2040 (Raspberry Pi Pico)", "cortex-m0plus", 133,
           "modm-devices; the Flash is that of the board", _flash(0x1000_0000, 2048),
           _ram(_SRAM, 256), _ram(0x2004_0000, 4, "SCRATCH_X"), _ram(0x2004_1000, 4, "SCRATCH_Y")),
    _board("rp2350", "RP2350, Arm cores (Raspberry Pi Pico 2)", "cortex-m33", 150,
           _PICO, _flash(0x1000_0000, 4096),
           _ram(_SRAM, 512), _ram(0x2008_0000, 4, "SCRATCH_X"), _ram(0x2008_1000, 4, "SCRATCH_Y")),
    _board("apollo3", "Apollo3 Blue (SparkFun Edge, Artemis)", "cortex-m4f", 96,
           "pyOCD's AMA3B1KK target; the Flash starts after the secure boot loader",
           _flash(0xC000, 976), _ram(0x1000_0000, 384)),
    _board("apollo4p", "Apollo4 Plus", "cortex-m4f", 192,
           "Zephyr's ambiq_apollo4p.dtsi; the MRAM starts after the secure boot loader",
           _flash(0x1_8000, 1952), _ram(0x1000_0000, 2816)),
    _board("apollo510", "Apollo510", "cortex-m55", 250,
           "Ambiq's linker scripts; the MRAM starts after the secure boot loader",
           _flash(0x41_0000, 4032), _ram(_SRAM, 512), _ram(0x2008_0000, 3072, "SSRAM"), _ram(0, 256, "ITCM")),
    _board("imxrt1062", "i.MX RT1062 (Teensy 4.1)", "cortex-m7dp", 600,
           "Teensy's imxrt1062_t41.ld; RAM is the FlexRAM, which ITCM and DTCM share",
           _flash(0x6000_0000, 7936), _ram(_SRAM, 512), _ram(0x2020_0000, 512, "OCRAM")),
    _esp32("esp32", "ESP32 (4 MiB module)", "xtensa", 240,
           _flash(0x3F40_0000, 4096), _ram(0x3FFA_E000, 328, "DRAM"), _ram(0x4007_0000, 192, "IRAM")),
    _esp32("esp32s3", "ESP32-S3 (8 MiB module)", "xtensa", 240,
           _flash(0x4200_0000, 8192), _ram(0x3FC8_8000, 480, "DRAM"), _ram(0x4037_0000, 32, "IRAM")),
    _esp32("esp32c3", "ESP32-C3 (4 MiB module)", "riscv32", 160,
           _flash(0x4200_0000, 4096), _ram(0x3FC8_0000, 384, "DRAM"), _ram(0x4037_C000, 16, "IRAM")),
    _esp32("esp32s2", "ESP32-S2 (4 MiB module)", "xtensa", 240,
           _flash(0x4008_0000, 4096), _ram(0x3FFB_0000, 320, "DRAM")),
    _esp32("esp32c6", "ESP32-C6 (8 MiB module)", "riscv32", 160,
           _flash(0x4200_0000, 8192), _ram(0x4080_0000, 512, "DRAM")),
    _esp32("esp32p4", "ESP32-P4 (16 MiB board)", "riscv32", 400,
           _flash(0x4000_0000, 16384), _ram(0x4FF0_0000, 768, "DRAM")),
    replace(_esp32("esp32s31", "ESP32-S31 (16 MiB board)", "riscv32", 320,
                   _flash(0x4000_0000, 16384), _ram(0x2F00_0000, 512, "DRAM")),
            source="ESP-IDF's linker script and esptool's memory map; the Flash is that of the board"),
    replace(_board("corstone300", "Corstone-300 with Ethos-U55 (MPS3 AN547)", "cortex-m55", 32,
                   "Zephyr's mps3_corstone300_an547.dts; the code is in the ITCM",
                   _flash(0x1000_0000, 512), _ram(0x3100_0000, 4096), _ram(0x3000_0000, 512, "DTCM"),
                   _ram(0x1100_0000, 2048, "BRAM")), npu="Ethos-U55"),
)
# fmt: on

# From each board's usual linker script: Arduino's and SparkFun's, Teensy's, and ESP-IDF's dram0_0_seg.
# An ESP32 keeps its boot loader and its partition table below the application.
_PLACEMENTS: dict[str, dict[str, Any]] = {
    "stm32h747": {"boot_loader": 256 * KIB},
    "nrf52840": {"boot_loader": 64 * KIB},
    "samd51": {"boot_loader": 16 * KIB},
    "apollo3": {"boot_loader": 16 * KIB},
    "imxrt1062": {"static_sram": 512 * KIB, "runs_from_ram": True},
    "esp32": {"boot_loader": 64 * KIB, "static_sram": 0x2C200},
    "esp32s3": {"boot_loader": 64 * KIB, "static_sram": 0x53700},
    "esp32c3": {"boot_loader": 64 * KIB, "static_sram": 0x4E710},
    "esp32s2": {"boot_loader": 64 * KIB, "static_sram": 0x2C000},
    "esp32c6": {"boot_loader": 64 * KIB, "static_sram": 0x6E610},
    "esp32p4": {"boot_loader": 64 * KIB, "static_sram": 0x8BBD0},  # before revision 3, which has 9 KiB more
    "esp32s31": {"boot_loader": 64 * KIB, "static_sram": 0x7AFC0},
}
CATALOGUE = tuple(replace(board, **_PLACEMENTS.get(board.name, {})) for board in _BOARDS)
