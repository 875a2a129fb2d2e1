"""What the generated files and symbols of a model are called."""

import re
from typing import NamedTuple

from budget.errors import BudgetError, printable

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires restrict return short signed sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename
    typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
# A namespace cannot share its name with a function or a macro. These are the ones that TFLM's headers and
# Arduino bring in, and that someone might well call a model: sin.tflite, signal.tflite.
_TAKEN = """
    NULL abs acos asin assert atan cbrt ceil clock cos cosh div erf errno exit exp flatbuffers floor free
    gamma gemmlowp index linux log log2 log10 loop main max min pow rand random read remove round ruy select
    setup signal sin sinh sleep sqrt std system tan tanh tflite time unix write y0 y1
"""
_RESERVED = frozenset((_KEYWORDS + _TAKEN).split())
_LONGEST = 100

# Of 'specialise: shapes', whose files serve the whole firmware.
ROUTINES_SOURCE, ROUTINES_OPTIONS = "budget_routines.cc", "budget_routines.rsp"
TRAP_PREFIX = "__wrap_"
# Of a baked model: the namespace inside its own, what follows the name of a function that is copied from the
# library, and the trap that stands for the routines that it never enters.
BAKED_NAMESPACE, BAKED_SUFFIX, UNREACHED = "baked", ".baked.", "budget_unreached"


def name_from(text: str) -> str:
    """Return a usable model name, as near as may be to `text` (the stem of a file's name)."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", text))[: _LONGEST - 6].rstrip("_") or "model"
    if name[0].isdigit():
        return f"model_{name}"
    return f"{name}_model" if name in _RESERVED else name


def check_name(name: str) -> None:
    """Refuse a name that cannot be a C++ namespace, a macro's prefix and part of a file's name."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or len(name) > _LONGEST:
        why = f"must be a letter followed by letters, digits and underscores, {_LONGEST} at most"
    elif name in _RESERVED:
        why = "already has a meaning in C++ or its libraries"
    else:
        return
    raise BudgetError(
        f"the model name '{printable(name)}' becomes a C++ namespace, and {why}",
        fix=f"Call it '{name_from(name)}'.",
    )


class Names(NamedTuple):
    """The files and symbols generated for the model called `name`."""

    name: str

    @property
    def macro(self) -> str:
        """The prefix of the model's macros."""
        return self.name.upper()

    @property
    def resolver_header(self) -> str:
        """The name of the header that registers the model's ops."""
        return f"{self.name}_resolver.h"

    @property
    def arena_header(self) -> str:
        """The name of the header with the arena's size and its checks."""
        return f"{self.name}_arena.h"

    @property
    def model_header(self) -> str:
        """The name of the header that declares the model's array, inputs and outputs."""
        return f"{self.name}_model.h"

    @property
    def model_source(self) -> str:
        """The name of the source file that holds the model's bytes."""
        return f"{self.name}_model.cc"

    @property
    def startup_header(self) -> str:
        """The name of the header that creates the model's interpreter."""
        return f"{self.name}_startup.h"


class ArrayNames(NamedTuple):
    """The two spellings of an arena's array in the generated code."""

    variable: str  # "persistent_arena"
    constant: str  # "PersistentArena", as in kPersistentArenaSize


def array_names(part: str = "") -> ArrayNames:
    """Return the names of an arena's array, or of one part of a split arena."""
    variable = f"{part}_arena".lstrip("_")
    return ArrayNames(variable, variable.title().replace("_", ""))


def interpreter_label(model: str, number: int) -> str:
    """Return what a report calls one of a model's interpreters, which are counted from 1."""
    return model if number == 1 else f"{model} ({number})"
