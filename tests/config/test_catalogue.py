"""The catalogue against modm-devices, which is generated from the vendors' own device files."""

import functools
import itertools
import json
from pathlib import Path

import modm_devices
import pytest

from budget.config.catalogue import CATALOGUE

DEVICES = Path(modm_devices.__file__).parent / "resources" / "devices"
BOARDS = {board.name: board for board in CATALOGUE}
PARTS = {
    "stm32f401": "stm32f401ret6",
    "stm32f407": "stm32f407vgt6",
    "stm32f411": "stm32f411ceu3",
    "stm32f446": "stm32f446ret6",
    "stm32f746": "stm32f746ngh6",
    "stm32f767": "stm32f767zit6",
    "stm32h743": "stm32h743zit6",
    "stm32h747": "stm32h747xih6@m7",
    "stm32l476": "stm32l476rgt3",
    "stm32l4r5": "stm32l4r5zit6p",
    "stm32u585": "stm32u585aii6q",
    "nrf52832": "nrf52832-ciaa",
    "nrf52840": "nrf52840-qiaa",
    "nrf5340": "nrf5340-claa@app",
    "samd51": "samd51p19a-af",
    "rp2040": "rp2040",
    "rp2350": "rp2350",
}
# Memories that the catalogue leaves out, and second views of the same memory.
LEFT_OUT = {"backup", "lpram", "eeprom", "code", "itcm_flash"}


@functools.cache
def device_of(part):
    families = json.loads((DEVICES / "db.json").read_text()).values()
    file = next(family[part] for family in families if part in family)
    devices = modm_devices.parser.DeviceParser().parse(str(DEVICES / file)).get_devices()
    return next(device for device in devices if device.partname == part)


def core_of(part):
    return device_of(part).get_driver("core")


def kibibytes(ranges):
    return {kib for start, size in ranges for kib in range(start // 1024, (start + size) // 1024)}


def test_every_board_that_cites_modm_is_checked():
    assert {board.name for board in CATALOGUE if "modm" in board.source} <= PARTS.keys()


@pytest.mark.parametrize("name", PARTS)
def test_core_and_clock(name):
    board, theirs = BOARDS[name], core_of(PARTS[name])
    flags = dict(flag.partition("=")[::2] for flag in board.core.flags)
    assert (flags["-mcpu"], flags.get("-mfpu")) == (theirs["type"], theirs.get("fpu"))
    # It has clocks for STM32 only, and gives the L4+ parts the 80 MHz of the plain L4.
    if name.startswith("stm32") and name != "stm32l4r5":
        assert board.clock == int(device_of(PARTS[name]).get_driver("rcc")["max-frequency"][0])


# It repeats the RP2040's 264 KiB for the RP2350, whose SDK links 520 KiB.
@pytest.mark.parametrize("name", [name for name in PARTS if name != "rp2350"])
def test_banks_cover_the_same_addresses(name):
    memories = [m for m in core_of(PARTS[name])["memory"] if m["name"] not in LEFT_OUT]
    if name == "stm32h747":  # it shares the part out between the cores, but the M7 can reach all of it
        memories = [m for m in core_of(PARTS["stm32h743"])["memory"] if m["name"] not in LEFT_OUT]
    theirs = {"flash": [], "sram": []}
    for memory in memories:
        if not memory["name"].endswith("_s"):  # TrustZone's secure view
            start = int(memory["start"], 16)
            if name == "stm32l4r5" and memory["name"] == "ccm":  # SRAM2 is also mapped right after SRAM1
                start = 0x2003_0000
            theirs["flash" if "flash" in memory["name"] else "sram"].append((start, int(memory["size"])))
    for kind in ("sram",) if name == "rp2040" else theirs:  # its Flash is a separate chip
        ours = [(bank.origin, bank.length) for bank in BOARDS[name].banks if bank.memory == kind]
        assert kibibytes(ours) == kibibytes(theirs[kind])


@pytest.mark.parametrize("board", CATALOGUE, ids=lambda board: board.name)
def test_a_board_is_complete_and_its_banks_are_apart(board):
    assert board.core and board.clock and board.source and board.bank("flash") and board.bank("sram")
    assert len({bank.name for bank in board.banks}) == len(board.banks)
    for low, high in itertools.pairwise(sorted(board.banks, key=lambda bank: bank.origin)):
        assert low.origin + low.length <= high.origin
