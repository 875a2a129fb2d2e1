"""What a link already holds, in the terms of a forecast table."""

from collections.abc import Iterator

from budget.footprint.classify import base_name
from budget.footprint.kernels import registered_op
from budget.footprint.result import Footprint
from budget.forecast.table import ForecastTable, fingerprint, registration_name
from budget.forecast.toolchain import C_LIBRARY
from budget.linkmap.image import Image
from budget.symbols import tflm_name

# Nothing calls these once the error strings are stripped. TFLM logged through the second until 2022.
LOG_FUNCTIONS = ("MicroPrintf", "tflite::ErrorReporter::Report")


def linked_registrations(footprint: Footprint) -> set[str]:
    """Return a table's names for the registrations in a link. Empty where LTO has inlined them."""
    names = _names(footprint, "kernels", "Register")
    return {registration_name(op, name) for name in names if (op := registered_op(name))}


def logs(footprint: Footprint) -> bool:
    """Whether the link holds TFLM's logging function, and so was built with its error strings."""
    return any(name.endswith(LOG_FUNCTIONS) for name in _names(footprint, "logging"))


def linked_routines(image: Image) -> set[int]:
    """Return the fingerprint of every symbol in a link, to tell which C library routines it has.

    Any symbol counts: the firmware's own `memcpy` keeps the library's out as well.
    """
    return set(map(fingerprint, image.symbols()))


def _names(footprint: Footprint, name: str, word: str = "") -> Iterator[str]:
    component = footprint.component(name)
    if not component:
        return
    for part in component.parts:
        yield from (tflm_name(item.symbol) for item in part.contributors if word in item.symbol)


def unlike_link(image: Image, table: ForecastTable) -> Iterator[str]:
    """Yield a sentence for each thing that makes a table's figures too low for this link."""
    archives = {base_name(piece.archive) for piece in image.pieces()}
    c_libraries = sorted(filter(C_LIBRARY.fullmatch, archives))
    own = table.build.c_library
    if (
        own
        and c_libraries
        and not any(name == own or (own == "newlib-nano" and "_nano." in name) for name in c_libraries)
    ):
        yield f"The forecast counts the C library code of {own}, but the link has {c_libraries[0]}."
    if image.discards is False:
        yield "The forecast assumes that the linker removes unused sections, and this link removed none."
