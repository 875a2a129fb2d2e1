"""The user's TFLM, for the example to compile and link against."""

from pathlib import Path
from typing import Any

from SCons.Errors import UserError

from budget.scons.settings import one_line_errors


def use_tflm(env: Any, settings: Any, library: Path | None) -> bool:
    """Add TFLM's headers and library to `env`. Returns whether there are any."""
    if not settings.tflm:
        if library:
            raise UserError("TFLM_LIB= needs the headers that go with it. Give their tree with TFLM=.")
        return False
    from budget.tflm.tree import LIBRARY, TflmTree

    with one_line_errors():
        tree = TflmTree.open(settings.tflm)
        library = library or tree.find_library()
    if library is None:
        raise UserError(f"{settings.tflm}: it holds no {LIBRARY}. Build TFLM, or name it with TFLM_LIB=.")
    if not library.is_file():
        raise UserError(f"{library}: cannot find the library. Check TFLM_LIB=.")
    env.Append(CPPPATH=[env.Dir(str(path)) for path in tree.include_dirs], LIBS=[env.File(str(library))])
    return True
