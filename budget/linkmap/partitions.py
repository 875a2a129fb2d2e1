"""The partition table that an ESP32 build writes beside its map."""

import struct
from pathlib import Path

from budget.files import peek

_PLACES = (
    "partition_table/partition-table.bin",
    "partitions.bin",
    "*.partitions.bin",
)  # IDF, PlatformIO, Arduino
_ENTRY = struct.Struct("<2sBBII20x")  # magic, type, subtype, offset and size
_MAGIC, _APP = b"\xaa\x50", 0
_OTHER_PROGRAMS = (0x20, 0x30, 0x31)  # the subtypes of the test application and of the TEE's two images
_TABLE = 0xC00


def app_partition(map_path: Path) -> int | None:
    """The size of the smallest partition that the application may be written to."""
    found = (file for place in _PLACES for file in sorted(map_path.parent.glob(place)))
    data = next((peek(file, _TABLE) for file in found), b"")
    entries = _ENTRY.iter_unpack(data[: len(data) - len(data) % _ENTRY.size])
    apps = ((use, size) for magic, kind, use, _, size in entries if (magic, kind) == (_MAGIC, _APP))
    return min((size for use, size in apps if use not in _OTHER_PROGRAMS), default=None)
