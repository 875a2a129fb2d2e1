"""The boards that are known by name."""

from budget.config.board import CORES, Bank, Board

CATALOGUE = (
    Board(
        "stm32f411",
        "STM32F411xE",
        CORES["cortex-m4f"],
        100_000_000,
        (Bank("FLASH", "flash", 0x08000000, 512 * 1024), Bank("RAM", "sram", 0x20000000, 128 * 1024)),
    ),
    Board(
        "nrf52840",
        "nRF52840",
        CORES["cortex-m4f"],
        64_000_000,
        (Bank("FLASH", "flash", 0, 1024 * 1024), Bank("RAM", "sram", 0x20000000, 256 * 1024)),
    ),
)
