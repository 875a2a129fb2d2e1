"""The user's TFLM, for the example to compile and link against."""

from pathlib import Path
from typing import Any

from SCons.Errors import StopError

from budget.scons.actions import one_line_errors

_ARCHIVE_MAGIC = (b"!<arch>\n", b"!<thin>\n")


def use_tflm(env: Any, settings: Any, is_library_given: bool) -> bool:
    """Add TFLM's headers and library to `env`. Returns whether there are any."""
    if not settings.tflm:
        if is_library_given:
            raise StopError("TFLM_LIB= needs the headers that go with it. Give their tree with TFLM=.")
        return False
    from budget.tflm.tree import LIBRARY, TflmTree

    with one_line_errors():
        tree = TflmTree.open(settings.tflm)
        library = Path(settings.measure.library) if settings.measure.library else tree.find_library()
    if library is None:
        raise StopError(f"{settings.tflm}: it holds no {LIBRARY}. Build TFLM, or name it with TFLM_LIB=.")
    try:
        with library.open("rb") as stream:
            is_archive = stream.read(len(_ARCHIVE_MAGIC[0])) in _ARCHIVE_MAGIC
    except OSError as error:
        raise StopError(f"{library}: cannot read the library ({error.strerror}). Check TFLM_LIB=.") from None
    if not is_archive:
        raise StopError(f"{library}: this is not a static library. Set TFLM_LIB= to your {LIBRARY}.")
    env.Append(CPPPATH=[env.Dir(str(path)) for path in tree.include_dirs], LIBS=[env.File(str(library))])
    return True
