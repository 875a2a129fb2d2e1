"""Whether the user has given the example a TFLM that it can link."""

from pathlib import Path
from typing import Any

from SCons.Errors import StopError

from budget.scons.actions import one_line_errors

_ARCHIVE_MAGIC = (b"!<arch>\n", b"!<thin>\n")


def has_tflm(settings: Any, is_library_given: bool) -> bool:
    """Whether there is a TFLM to link. TflmSources adds its headers, and BudgetedProgram its library."""
    if not settings.tflm:
        if is_library_given:
            raise StopError("TFLM_LIB= needs the headers that go with it. Give their tree with TFLM=.")
        return False
    if not settings.needs.library:
        from budget.tflm.tree import LIBRARY, TflmTree

        with one_line_errors():
            TflmTree.open(settings.tflm).find_library()  # which says so if there are several
        raise StopError(
            f"{settings.tflm}: it holds no {LIBRARY} for Arm. Build it, or name it with TFLM_LIB=."
        )
    library = Path(settings.needs.library)
    try:
        with library.open("rb") as stream:
            is_archive = stream.read(len(_ARCHIVE_MAGIC[0])) in _ARCHIVE_MAGIC
    except OSError as error:
        raise StopError(f"{library}: cannot read the library ({error.strerror}). Check TFLM_LIB=.") from None
    if not is_archive:
        raise StopError(f"{library}: this is not a static library. Set TFLM_LIB= to your TFLM's .a file.")
    return True
