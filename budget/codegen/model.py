"""The header and the source that hold a model as a const, aligned array."""

from budget.codegen.signature import signature
from budget.codegen.text import BANNER, header_file, section_attribute
from budget.names import Names
from budget.records.models import ModelRow
from budget.target import ALIGNMENT
from budget.tflm.backends.leads import Traced

_BYTES_PER_LINE = 16


def model_header(name: str, data: bytes, *, checks: str = "", row: ModelRow | None = None) -> str:
    """Return the text of `<name>_model.h`, for a model whose file holds `data`.

    `checks` are lines for the preprocessor. `row` gives its inputs and outputs, and whether it is linked.
    """
    array = f"alignas({ALIGNMENT}) extern const unsigned char kModelData[kModelSize];\n"
    if row and not row.linked:
        array = f"// The firmware loads this model itself, to an address that is {ALIGNMENT}-aligned.\n"
    body = f"""
#include <stddef.h>
#include <stdint.h>
{checks}
namespace {name} {{

constexpr size_t kModelSize = {len(data)};
{array}{signature(row.inputs or (), row.outputs or ()) if row else ""}
}}  // namespace {name}
"""
    return header_file(Names(name).model_header, body)


def empty_source(name: str) -> str:
    """Return `<name>_model.cc` for a model that is not linked. It exists so that no build has to change."""
    return f'{BANNER}\n#include "{Names(name).model_header}"\n'


def model_source(name: str, data: bytes, *, section: str | None = None) -> str:
    """Return the text of `<name>_model.cc`. `section` places the array, as in external Flash."""
    rows = (data[start : start + _BYTES_PER_LINE] for start in range(0, len(data), _BYTES_PER_LINE))
    lines = "".join(f"  0x{row.hex(' ').replace(' ', ', 0x')},\n" for row in rows)
    return f"""{BANNER}
#include "{Names(name).model_header}"

namespace {name} {{

alignas({ALIGNMENT}) {section_attribute(section)}const unsigned char kModelData[kModelSize] = {{
{lines}}};

}}  // namespace {name}
"""


def overlap_check(name: str, facts: Traced | None) -> str:
    """Return an #error for any build but the one that an overlapped plan relies on. Empty without `facts`.

    No macro turns it off: with other kernels the model would give wrong answers, and no error.
    """
    if facts is None:
        return ""
    condition = facts.condition.replace(" && ", " && \\\n      ")
    return f"""
/* This model's plan lets outputs overwrite inputs, in an order that only some kernels keep to. */
#if !({condition})
#error "{name}: the overlapped plan is only for {facts.build}. Build it so, or turn 'overlap' off."
#endif
"""
