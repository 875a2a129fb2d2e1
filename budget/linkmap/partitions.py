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
_MAGIC, _APP, _TEST = b"\xaa\x50", 0, 0x20
_TABLE = 0xC00


def app_partition(map_path: Path) -> int | None:
    """The size of the smallest partition that the application may be written to."""
    found = (file for place in _PLACES for file in sorted(map_path.parent.glob(place)))
    data = next((peek(file, _TABLE) for file in found), b"")
    entries = _ENTRY.iter_unpack(data[: len(data) - len(data) % _ENTRY.size])
    sizes = (
        size for magic, kind, use, _, size in entries if (magic, kind) == (_MAGIC, _APP) and use != _TEST
    )
    return min(sizes, default=None)
