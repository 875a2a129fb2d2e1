"""Read the files of one link: its map, its ELF or its flash image, as far as there are any."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from budget.errors import BudgetError
from budget.footprint.regions import lay_out
from budget.linkmap.beside import read_with_elf
from budget.linkmap.image import Image, Section
from budget.linkmap.reader import read_image


class LinkFiles(NamedTuple):
    """What a link's files hold, and which of them can be run."""

    image: Image
    program: Path | None = None  # the ELF, or a flash image
    is_flash_image: bool = False


def read_link_files(map_path: Path | None, elf: Path | None, flash_image: Path | None) -> LinkFiles:
    """Read a link from a map, an ELF or both, or from a map and a flash image.

    With a map alone, the ELF beside it is used if it is of the same link. An ELF that is named has to be of
    that link, unless the link overflowed: the linker has then written none.
    """
    if map_path is None:
        from budget.linkmap.elf_alone import read_elf_alone

        assert elf
        return LinkFiles(read_elf_alone(elf), elf)
    if flash_image:
        return LinkFiles(_with_content(map_path, flash_image), flash_image, is_flash_image=True)
    if elf is None:
        return LinkFiles(*read_with_elf(map_path))
    try:
        return LinkFiles(read_image(map_path, elf), elf)
    except BudgetError:
        alone = read_image(map_path)
        if lay_out(alone, ()).overflows:
            return LinkFiles(alone)
        raise


def _with_content(map_path: Path, flash_image: Path) -> Image:
    """Return the map's link, with the bytes that the image has for each section."""
    from budget.linkmap.flash_image import read_flash_image

    program, image = read_flash_image(flash_image, map_path), read_image(map_path)

    def filled(section: Section) -> Section:
        content = program.read(section.address, section.size) if section.load_address is not None else b""
        return section._replace(content=memoryview(content)) if len(content) == section.size else section

    return replace(image, sections=tuple(map(filled, image.sections)))
