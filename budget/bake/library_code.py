"""Tell whether a firmware has the very functions of the library that a model was baked with."""

import hashlib
from collections.abc import Iterable, Iterator

from budget.bake.linked import Linked
from budget.bake.result import LibraryCode
from budget.emulate.library.kept import digest_of
from budget.linkmap.archive import Archive


def library_code(linked: Linked) -> Iterator[LibraryCode]:
    """Yield each function of the library in a link. A weak one is left out, since any file may supply it."""
    for address, size, name in linked.program.functions:
        if size and name in linked.strong and linked.is_from_library(address):
            offsets = tuple(each.address - address for each in linked.relocations(address, address + size))
            yield LibraryCode(name, size, code_digest(linked.program.read(address, size), offsets), offsets)


def code_digest(code: bytes, addresses: Iterable[int]) -> str:
    """Return a digest of a function that does not depend on the addresses at these offsets in it."""
    content = bytearray(code)
    for offset in addresses:
        content[offset : offset + 4] = bytes(4)
    return hashlib.sha256(content).hexdigest()[:16]


def archive_digest(archive: Archive) -> str:
    """Return a digest of a library's members. A thin archive's own bytes would not show a change in them."""
    return digest_of(bytes(member) for _, member in archive.members)
