"""Bounded reads and atomic writes of files, and the search for budget.yaml."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from budget.errors import BudgetError

MIB = 1024 * 1024
SETTINGS_FILES = ("budget.yaml", "budget.yml")
STDOUT, _STDERR, _NULL = Path("/dev/stdout"), Path("/dev/stderr"), Path("/dev/null")  # on Windows too
LIBRARY_LIMIT = 2048 * MIB

_recordings: list[list[Path]] = []


@contextlib.contextmanager
def recorded_reads() -> Iterator[list[Path]]:
    """Yield a list that gets each path which is read or peeked at meanwhile, whether or not it exists."""
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def _record(path: Path) -> None:
    for paths in _recordings:
        paths.append(path)


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """Return the content of a file. Raises BudgetError if it is unreadable, empty or over `limit` bytes.

    `what` names the file in those errors, as "model" does.
    """
    _record(path)
    too_large = BudgetError(
        f"the {what} is larger than the limit of {limit // MIB} MiB",
        file=path,
        fix="Check that this is the right file.",
    )
    try:
        size = path.stat().st_size
        if size > limit:
            raise too_large
        with path.open("rb") as stream:
            # A pipe or a device reports no size.
            data = stream.read() if size else stream.read(limit + 1)
    except OSError as error:
        raise BudgetError(
            f"cannot read the {what} ({error.strerror})", file=path, fix="Check the path."
        ) from None
    if len(data) > limit:
        raise too_large
    if not data:
        raise BudgetError(f"the {what} is empty", file=path, fix="Check the step that writes it.")
    return data


def peek(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of a file.

    The result is empty where reading would fail, which a reader words better, or would use up a pipe.
    """
    _record(path)
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as stream:
            return stream.read(size)
    except OSError:
        return b""


def expand_home(text: str) -> Path:
    """Return a path with its leading ~ expanded, or left as it is where there is no such home.

    Path.expanduser() raises for an unknown user, and in a container whose user has no home.
    """
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_same_file(first: Path, second: Path) -> bool:
    """Whether two paths name one file. Neither has to exist.

    Links are followed, and the names may be in whatever letter case the file system allows.
    """
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def decode_text(data: bytes) -> str:
    """Return the text of bytes in UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    A legacy code page loses only its accents.
    """
    return data.decode(json.detect_encoding(data), "replace")


def is_current(path: Path, content: str | bytes) -> bool:
    """Whether the file already holds exactly this content."""
    try:
        return path.is_file() and path.read_bytes() == _encoded(content)
    except OSError:
        return False


def write_files(files: Mapping[Path, str | bytes]) -> list[Path]:
    """Write the files whose content differs, and return them.

    All are staged beside their targets before the first is replaced, so a full disk leaves the old set. A
    link is written through, and a device or a pipe is written to.
    """
    staged: dict[Path, Path] = {}
    streams = {path: content for path, content in files.items() if is_stream(path)}
    try:
        for path, content in files.items():
            if path in streams or is_current(path, content):
                continue
            if path.exists() and not path.is_file():
                raise BudgetError("this is not a regular file", file=path, fix="Choose another output path.")
            target = Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = target.with_name(f".{target.name}.{os.getpid()}.tmp")
            staged[path].write_bytes(_encoded(content))
        for path, temporary in staged.items():
            temporary.replace(os.path.realpath(path))
        for path, content in streams.items():
            _append(path, _encoded(content))
    except OSError as error:
        is_locked = isinstance(error, PermissionError) and os.path.lexists(path)
        fix = "Close any program that has it open, and check" if is_locked else "Check"
        raise BudgetError(
            f"cannot write the file ({error.strerror})", file=path, fix=f"{fix} the output folder."
        ) from None
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):  # it was renamed, or could never be made
                temporary.unlink()
    return [*staged, *streams]


def is_stream(path: Path) -> bool:
    """Whether a file is added to, not replaced: a device, a pipe, or the summary of a step on GitHub."""
    if path in (STDOUT, _STDERR, _NULL):
        return True
    # /dev/fd/1 is a regular file where the shell has sent it to one.
    is_device = path.is_char_device() or path.is_fifo() or path.absolute().is_relative_to("/dev/fd")
    return is_device or is_step_summary(path)


def is_step_summary(path: Path) -> bool:
    """Whether a file is the summary of the running step of a workflow on GitHub."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(summary and is_same_file(path, Path(summary)))


def discard(path: Path) -> bool:
    """Remove a file, or empty one that cannot be removed. Returns False if it is locked against both."""
    target = Path(os.path.realpath(path))
    try:
        target.unlink(missing_ok=True)
    except OSError:
        try:
            os.truncate(target, 0)
        except OSError:
            return False
    return True


def find_settings(folder: Path) -> Path | None:
    """Return the budget.yaml or budget.yml of this folder, or of the nearest above it in the same repository.

    Returns None if there is none, and raises BudgetError for a folder that holds both.
    """
    for steps, above in enumerate((folder.resolve(), *folder.resolve().parents)):
        found = [name for name in SETTINGS_FILES if os.path.lexists(above / name)]
        if found[1:]:
            raise BudgetError(f"it holds both {' and '.join(found)}", file=above, fix="Remove one.")
        if found:
            return folder.joinpath(*[".."] * steps, found[0])
        if os.path.lexists(above / ".git"):
            break
    return None


def create_file(path: Path, text: str) -> None:
    """Write a file that must not exist yet, even if another process makes it at this moment."""
    try:
        path.touch(exist_ok=False)
    except OSError as error:
        raise BudgetError(
            f"cannot create the file ({error.strerror})", file=path, fix="Check the folder."
        ) from None
    try:
        write_files({path: text})
    except BaseException:
        path.unlink()
        raise


def _append(path: Path, data: bytes) -> None:
    if path in (STDOUT, _STDERR):
        standard = sys.stdout if path == STDOUT else sys.stderr
        standard.flush()
        standard.buffer.write(data)
        standard.buffer.flush()
    elif path != _NULL:
        with path.open("ab") as stream:
            stream.write(data)


def _encoded(content: str | bytes) -> bytes:
    # A path that is not UTF-8 goes into a depfile as it came.
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content
