"""The image that esptool makes of an ESP-IDF link, and the partition that has to hold it."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from budget.files import MIB, peek
from budget.linkmap.image import Image
from budget.target import round_up

MAGIC = b"\xe9"
_HEADER, _SEGMENT_HEADER, _DIGEST = 24, 8, 32
_PAGES = (0x10000, 0x8000, 0x4000, 0x2000)  # of the MMU; the usual one first
_PAGE_SYMBOL = re.compile(r"0x([0-9a-f]+) +_esp_mmu_(?:block|page)_size = ")
_WIDEST_GAP = 4096  # between two sections of one mapped segment
_LARGEST_IMAGE = 128 * MIB

# Where ESP-IDF, PlatformIO and Arduino write the partition table.
_PLACES = ("partition_table/partition-table.bin", "partitions.bin", "*.partitions.bin")
_ENTRY = struct.Struct("<2sBBII20x")  # magic, type, subtype, offset and size
_ENTRY_MAGIC, _APP = b"\xaa\x50", 0
_OTHER_PROGRAMS = (0x20, 0x30, 0x31)  # the subtypes of the test application and of the TEE's two images
_TABLE = 0xC00


class _Segment(NamedTuple):
    address: int
    size: int
    is_mapped: bool  # it stays in Flash; the boot loader copies the others to RAM
    is_first: bool  # it starts with the application's description


def image_size(image: Image) -> int:
    """Return the bytes that the application takes of its partition.

    The image beside the map counts if it is of this link, since only it shows what signing adds.
    """
    segments = _segments(image)
    mapped = sorted((s for s in segments if s.is_mapped), key=lambda s: (not s.is_first, s.address))
    loaded = [s.size for s in segments if not s.is_mapped]
    return _written_size(image.path.with_suffix(".bin"), segments) or _laid_out(
        mapped, loaded, _page(image, mapped)
    )


def _segments(image: Image) -> list[_Segment]:
    """Return the stored sections by address, with each run of adjacent ones as one segment."""
    segments: list[_Segment] = []
    for section in sorted((s for s in image.sections if s.load_address is not None), key=lambda s: s.address):
        last, end = segments[-1] if segments else None, section.address + round_up(section.size, 4)
        if last and 0 <= section.address - last.address - last.size <= (_WIDEST_GAP if last.is_mapped else 0):
            segments[-1] = last._replace(size=end - last.address)
        elif section.size:
            is_mapped, is_first = section.name.startswith(".flash"), section.name == ".flash.appdesc"
            segments.append(_Segment(section.address, end - section.address, is_mapped, is_first))
    return segments


def _page(image: Image, mapped: list[_Segment]) -> int:
    """Return the MMU's page size: that of the linker script's symbol, or else the largest that fits."""
    if (found := _PAGE_SYMBOL.search(image.text)) and int(found[1], 16) in _PAGES:
        return int(found[1], 16)
    start = _HEADER + _SEGMENT_HEADER
    return next((page for page in _PAGES if all(s.address % page == start for s in mapped)), _PAGES[0])


def _laid_out(mapped: list[_Segment], loaded: list[int], page: int) -> int:
    """Return the size of the image that esptool would make of these segments.

    Each mapped segment has the offset in a page that its address has. The gap before it is filled with the
    segments for RAM, and with a segment of zeros when those run out.
    """
    size, waiting = _HEADER, list(loaded)
    for segment in mapped:
        offset = segment.address % page - _SEGMENT_HEADER
        while (offset - size) % page:
            # esptool always goes on to the next page, even where this one still has the offset.
            filler = page - size % page + offset - _SEGMENT_HEADER
            if filler <= 0:
                filler += page
            if waiting and filler > _SEGMENT_HEADER:
                filler = min(filler, waiting[0])
                waiting[0] -= filler
                waiting = waiting if waiting[0] else waiting[1:]
            size += _SEGMENT_HEADER + filler
        size += _SEGMENT_HEADER + segment.size
    size += sum(_SEGMENT_HEADER + rest for rest in waiting)
    return round_up(size + 1, 16) + _DIGEST  # one byte is the checksum


def _written_size(path: Path, segments: list[_Segment]) -> int | None:
    """Return the size of the image at `path`, or None if there is none or an earlier link left it."""
    data = peek(path, _LARGEST_IMAGE)
    try:
        written, end = written_segments(data)
    except ValueError:
        return None
    is_same = sum(len(content) for _, content in written) == sum(segment.size for segment in segments)
    return len(data) if end < len(data) and is_same else None


def written_segments(data: bytes) -> tuple[list[tuple[int, bytes]], int]:
    """Return the address and the bytes of each segment of an image, and where the last one ends in it.

    Raises ValueError if this is no such image, or is cut short.
    """
    if len(data) < _HEADER or not data.startswith(MAGIC):
        raise ValueError
    segments, position = [], _HEADER
    for _ in range(data[1]):
        start = position + _SEGMENT_HEADER
        address, size = (int.from_bytes(data[at : at + 4], "little") for at in (position, position + 4))
        position = start + size
        if position > len(data) or address + size > 2**32:
            raise ValueError
        if address:  # or it is padding
            segments.append((address, data[start:position]))
    return segments, position


def app_partition(map_path: Path) -> int | None:
    """Return the size of the smallest partition that the application may be written to.

    It is None if no partition table with one is found beside the map.
    """
    found = (file for place in _PLACES for file in sorted(map_path.parent.glob(place)))
    data = next((peek(file, _TABLE) for file in found), b"")
    entries = _ENTRY.iter_unpack(data[: len(data) - len(data) % _ENTRY.size])
    apps = ((use, size) for magic, kind, use, _, size in entries if (magic, kind) == (_ENTRY_MAGIC, _APP))
    return min((size for use, size in apps if use not in _OTHER_PROGRAMS), default=None)
