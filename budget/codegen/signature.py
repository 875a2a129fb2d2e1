"""The constants that describe a model's inputs and outputs, for the application to assert on."""

from collections.abc import Sequence

from budget.records.models import TensorRow

# A type that C++ does not have is given by what holds its bits.
_TYPES = {
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{
        "float32": "float",
        "float64": "double",
        "bool": "bool",
        "float16": "uint16_t",
        "bfloat16": "uint16_t",
    },
}


def signature(inputs: Sequence[TensorRow], outputs: Sequence[TensorRow]) -> str:
    """Return the lines for a model's namespace that describe its inputs and outputs.

    The names without an index are there while there is only one.
    """
    rank = max((1, *(len(tensor.shape) for tensor in (*inputs, *outputs))))
    return f"""
// What the application may assert on. A tensor that is not quantised has a scale of 0.
struct TensorSignature {{ size_t bytes; int rank; int shape[{rank}]; float scale; int64_t zero_point; }};
{_tensors("Input", inputs)}
{_tensors("Output", outputs)}
"""


def _tensors(role: str, tensors: Sequence[TensorRow]) -> str:
    rows = "".join(
        f"    {{{t.bytes}, {len(t.shape)}, {_shape(t)}, {t.scale or 0.0!r}f, {t.zero_point or 0}}},"
        f"  // {t.type}\n"
        for t in tensors
    )
    lines = ["", f"constexpr int k{role}Count = {len(tensors)};"]
    if tensors:
        lines += [
            f"constexpr TensorSignature k{role}s[] = {{\n{rows}}};",
            f"template <int index> struct {role}At_;",
            *(
                f"template <> struct {role}At_<{n}> {{ using Type = {_TYPES.get(t.type, 'uint8_t')}; }};"
                for n, t in enumerate(tensors)
            ),
            f"template <int index> using {role}TypeAt = typename {role}At_<index>::Type;",
        ]
    if len(tensors) == 1:
        lines += [
            f"using {role}Type = {role}TypeAt<0>;",
            f"constexpr size_t k{role}Bytes = {tensors[0].bytes};",
            f"constexpr int k{role}Rank = {len(tensors[0].shape)};",
            f"constexpr int k{role}Shape[] = {_shape(tensors[0])};",
            f"constexpr float k{role}Scale = {tensors[0].scale or 0.0!r}f;",
            f"constexpr auto k{role}ZeroPoint = {tensors[0].zero_point or 0};",
        ]
    return "\n".join(lines)


def _shape(tensor: TensorRow) -> str:
    return f"{{{', '.join(map(str, tensor.shape or (1,)))}}}"
