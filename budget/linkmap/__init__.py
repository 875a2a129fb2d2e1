"""Linker maps, and the ELF beside them, read into an Image."""

from budget.linkmap.image import Image
from budget.linkmap.reader import read_image

__all__ = ["Image", "read_image"]
