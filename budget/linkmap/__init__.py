"""Linker maps, and the ELF beside them, read into an Image."""

from pathlib import Path

from budget.linkmap.image import Image

__all__ = ["Image", "read_image"]


def read_image(map: Path, elf: Path | None = None) -> Image:
    raise NotImplementedError
