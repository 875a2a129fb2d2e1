"""The routines whose calls can be recorded: those in the user's own header of CMSIS-NN, and C's copies."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from budget.evidence.tree import CMSIS_NN_FOLDERS, without_comments
from budget.files import MIB, decode_text, read_bytes

_HEADER, _TYPES = "arm_nnfunctions.h", "arm_nn_types.h"
_DECLARATION = re.compile(r"\b(?:arm_cmsis_nn_status|arm_status|void)\s+(arm_\w+)\s*\(([^()]*)\)\s*;")
_PARAMETER = re.compile(r"\s*(const\s+)?(\w+)[\s*]*?(\*)?\s*(?:const\s+)?(\w+)\s*")
_IN_ONE_REGISTER = re.compile(r"u?int(8|16|32)?(_t)?|q(7|15|31)_t|bool|arm_nn_activation_type")


class Parameter(NamedTuple):
    """One parameter of a routine, which takes one word."""

    name: str
    structure: str = ""  # the type that it points to, if that is a constant structure of CMSIS-NN's


class Routine(NamedTuple):
    """A function that reads nothing but its arguments and what they point to."""

    name: str
    parameters: tuple[Parameter, ...]
    is_copy: bool = False  # it is one of C's, which CMSIS-NN's own routines call too

    def position(self, name: str) -> int:
        """Return the index of the parameter with this name. Raises ValueError if there is none."""
        return [parameter.name for parameter in self.parameters].index(name)

    def takes(self, *names: str) -> bool:
        """Whether it has a parameter with each of these names."""
        return set(names) <= {parameter.name for parameter in self.parameters}


_COPY = Parameter("to"), Parameter("from"), Parameter("size")
COPIES = (
    *(Routine(name, _COPY, is_copy=True) for name in ("memcpy", "memmove")),
    Routine("memset", (Parameter("to"), Parameter("value"), Parameter("size")), is_copy=True),
)


def find_header(tree: Path, folders: Iterable[Path]) -> Path | None:
    """Return CMSIS-NN's public header, from the user's include folders or else from the TFLM tree."""
    places = (*folders, *(tree / folder for folder in CMSIS_NN_FOLDERS))
    paths = (place / name for place in places for name in (_HEADER, f"Include/{_HEADER}"))
    return next((path for path in paths if path.is_file()), None)


def declared_routines(header: Path, defined: Collection[str]) -> list[Routine]:
    """Return the routines of a header that the library defines, and whose arguments are all plain words."""
    found = _DECLARATION.findall(without_comments(decode_text(read_bytes(header, "header", 16 * MIB))))
    counts = Counter(name for name, _ in found)  # one that is declared twice depends on a macro
    routines = []
    for name, text in found:
        parameters = [_parameter(each) for each in text.split(",")]
        if name in defined and counts[name] == 1 and all(parameters):
            routines.append(Routine(name, tuple(filter(None, parameters))))
    return routines


def _parameter(text: str) -> Parameter | None:
    found = _PARAMETER.fullmatch(text)
    if not found or not (found[3] or _IN_ONE_REGISTER.fullmatch(found[2])):
        return None
    is_structure = found[1] and found[2].startswith("cmsis_nn_")
    return Parameter(found[4], found[2] if is_structure else "")


def structures(routines: Iterable[Routine]) -> list[str]:
    """Return the names of the structures that these routines are given, sorted."""
    return sorted({each.structure for routine in routines for each in routine.parameters} - {""})


def structures_header(header: Path | None, names: Collection[str]) -> str:
    """Return the header by which recorder.cc has the compiler say how large these structures are."""
    include = f'#include "{header.with_name(_TYPES).absolute().as_posix()}"\n' if header and names else ""
    return f"{include}#define BUDGET_STRUCTURE_SIZES {''.join(f'sizeof({name}), ' for name in names)}\n"
