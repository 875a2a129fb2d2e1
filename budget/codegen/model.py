"""The model as a const, aligned array."""

from budget.codegen.text import BANNER, header_file, section_attribute
from budget.names import Names
from budget.target import ALIGNMENT

_BYTES_PER_LINE = 16


def model_header(name: str, data: bytes, *, checks: str = "") -> str:
    """`<name>_model.h`, for a model whose file holds `data`. `checks` are lines for the preprocessor."""
    body = f"""
#include <stddef.h>
{checks}
namespace {name} {{

constexpr size_t kModelSize = {len(data)};
alignas({ALIGNMENT}) extern const unsigned char kModelData[kModelSize];

}}  // namespace {name}
"""
    return header_file(Names(name).model_header, body)


def model_source(name: str, data: bytes, *, section: str | None = None) -> str:
    """`<name>_model.cc`. `section` places the array, as in external Flash."""
    rows = (data[start : start + _BYTES_PER_LINE] for start in range(0, len(data), _BYTES_PER_LINE))
    lines = "".join(f"  0x{row.hex(' ').replace(' ', ', 0x')},\n" for row in rows)
    return f"""{BANNER}
#include "{Names(name).model_header}"

namespace {name} {{

alignas({ALIGNMENT}) {section_attribute(section)}const unsigned char kModelData[kModelSize] = {{
{lines}}};

}}  // namespace {name}
"""
