"""The size of an ESP-IDF image, and the partition that it is held against."""

import struct

import pytest

from budget import api
from budget.config import load_config
from budget.linkmap.esp_image import app_partition, image_size
from budget.linkmap.reader import read_image
from tests.maps import gnu_map, section

REGIONS = [
    ("iram0_2_seg", 0x4200_0020, 0x7F_FFE0, "xr"),
    ("dram0_0_seg", 0x3FC8_8000, 0x53700, "rw"),
    ("drom0_0_seg", 0x3C00_0020, 0x1FF_FFE0, "r"),
]


def write_map(folder, constants, code, data, tail=""):
    sections = [
        section(".flash.appdesc", 0x3C00_0020, (".rodata_desc", 256, "a.o")),
        section(".flash.rodata", 0x3C00_0120, (".rodata", constants - 256, "a.o")),
        section(".flash.text", 0x4200_0020, (".text", code, "a.o")),
    ]
    sections += [
        section(f".dram{i}.data", 0x3FC8_8000 + i * 0x10000, (".data", size, "a.o"))
        for i, size in enumerate(data)
    ]
    (folder / "app.map").write_text(gnu_map(*sections, regions=REGIONS, tail=tail))
    return folder / "app.map"


def write_table(folder, *apps):
    rows = (struct.pack("<2sBBII20x", b"\xaa\x50", 0, subtype, 0x10000, size) for subtype, size in apps)
    (folder / "partitions.bin").write_bytes(b"".join(rows))


# The sizes of the images that esptool 5.7.0 writes. The first two have a padding segment.
@pytest.mark.parametrize(
    ("constants", "code", "data", "size"),
    [
        (32392, 93632, [48, 60, 13392], 159248),
        (18308, 102084, [13092], 167696),
        (158104, 43044, [26020, 59892], 287168),
    ],
)
def test_the_size_is_esptools(tmp_path, constants, code, data, size):
    assert image_size(read_image(write_map(tmp_path, constants, code, data))) == size


def test_a_smaller_page_needs_less_padding(tmp_path):
    path = write_map(
        tmp_path, 18308, 102084, [13092], f"{'':16}0x00008000{'':16}_esp_mmu_page_size = 0x8000\n"
    )
    assert image_size(read_image(path)) == 167696 - 0x8000


def test_the_image_beside_the_map_counts_only_if_it_is_of_that_link(tmp_path):
    image = read_image(write_map(tmp_path, 400, 800, []))
    unsigned = image_size(image)
    for code, size in ((800, 0x21000), (804, unsigned)):
        segments = ((0x3C00_0020, 400), (0, 64), (0x4200_0020, code))
        body = b"".join(struct.pack("<II", address, length) + bytes(length) for address, length in segments)
        (tmp_path / "app.bin").write_bytes((b"\xe9\x03" + bytes(22) + body).ljust(0x21000, b"\xff"))
        assert image_size(image) == size
    (tmp_path / "app.bin").write_bytes(b"\xe9\x03" + bytes(25))
    assert image_size(image) == unsigned


@pytest.mark.parametrize(("partition", "causes"), [(167696, []), (167680, ["bank-overflow"])])
def test_the_padding_counts_against_the_partition(tmp_path, partition, causes):
    write_table(tmp_path, (0, partition))
    report = api.check(load_config(project=tmp_path), write_map(tmp_path, 18308, 102084, [13092]))
    assert [cause.kind for cause in report.causes or ()] == causes


def test_the_partitions_of_the_tee_and_the_test_are_not_the_applications(tmp_path):
    write_table(
        tmp_path, (0x30, 0x40000), (0x31, 0x40000), (0x20, 0x1000), (0x10, 0x180000), (0x11, 0x170000)
    )
    assert app_partition(tmp_path / "app.map") == 0x170000
