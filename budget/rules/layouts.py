"""The rule that an application and its TFLM agree on TF_LITE_STATIC_MEMORY."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.errors import listed
from budget.evidence.linked_names import read_age
from budget.firmware.state import Firmware
from budget.records.limits import Failure
from budget.target import OCTOBER_2026, Quirk, Target

if TYPE_CHECKING:
    from budget.linkmap.image import Image

_MACRO = "TF_LITE_STATIC_MEMORY"
_MAKES_TENSORS = ("micro_allocator.cc", "micro_allocator.cpp")
_SHOWN = 3


def same_layouts(firmware: Firmware) -> Iterator[Failure]:
    """Fail a link in which the debug information shows code with another TfLiteTensor than TFLM's."""
    link, target = firmware.link, firmware.config.target
    if not (link and link.footprint.has_tflm) or Quirk.STATIC_LAYOUTS in target.quirks:
        return
    units = link.image.tensor_layouts()
    own = (unit.static_memory for unit in units if unit.source in _MAKES_TENSORS)
    library = next(own, link.footprint.static_memory)
    if len({library, *(unit.static_memory for unit in units)} - {None}) < 2 or _has_one_layout(link.image):
        return

    def sources(static_memory: bool) -> str:
        names = sorted({unit.source for unit in units if unit.static_memory == static_memory} - {""})
        return listed(names, _SHOWN) or "some code"

    if library is None:
        fault = f"the link holds {sources(True)} compiled with {_MACRO}, and {sources(False)} without it"
        fix = "Define that macro for TFLM and for every file that includes its headers, or for none."
    else:
        its, theirs = ("with", "without") if library else ("without", "with")
        fault = f"the link holds a TFLM built {its} {_MACRO}, and {sources(not library)} compiled {theirs} it"
        fix = f"Compile every file that includes TFLM's headers {its} -D{_MACRO}, as the library was."
    yield Failure("other-tflm", f"{fault}. They disagree on where a tensor's type, size and data lie.", fix)


def _has_one_layout(image: "Image") -> bool:
    """Whether the link's TFLM ignores the macro. With no model, the settings have not been told that."""
    readings = read_age(" ".join(image.symbols()), image.mentions, Target())
    return any((each.name, each.value) == ("release", OCTOBER_2026) for each in readings)
