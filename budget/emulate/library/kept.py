"""Results that take seconds to make, kept in the user's cache folder under a digest of their inputs."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable

from budget.errors import BudgetError
from budget.files import discard, write_files

_MOST_FILES = 64


def digest_of(parts: Iterable[bytes]) -> str:
    """Return 32 hexadecimal digits that depend on each part's bytes, and on where each part ends."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


def kept(key: Iterable[bytes], make: Callable[[], bytes]) -> bytes:
    """Return what `make` returned for this key before, or else call it and keep the result."""
    import platformdirs  # a run of the firmware needs only the digests

    file = platformdirs.user_cache_path("tflm-budget", appauthor=False) / digest_of(key)
    with contextlib.suppress(OSError):
        digest, _, content = file.read_bytes().partition(b"\n")
        if digest == digest_of([content]).encode():
            file.touch()
            return content
    content = make()
    # The folder may be read-only, and another build may be tidying it.
    with contextlib.suppress(BudgetError, OSError):
        write_files({file: digest_of([content]).encode() + b"\n" + content})
        for old in sorted(file.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_FILES]:
            discard(old)
    return content
