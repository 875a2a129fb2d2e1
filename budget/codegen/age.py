"""The static_asserts on the age of a TFLM that no setting names. TFLM has no version macro."""

from typing import NamedTuple

from budget.codegen.text import comment_text, if_found, include_path
from budget.names import Names

_INTERPRETER = "tensorflow/lite/micro/micro_interpreter.h"
_CONTEXT = "tensorflow/lite/micro/micro_context.h"
_DENSE = "tensorflow/lite/micro/kernels/fully_connected.h"
_NAME_IT = "Name your TFLM with tflm: {path: DIR} in budget.yaml, or with --tflm, and generate again."
_PER_CHANNEL = (
    '"converter._experimental_disable_per_channel_quantization_for_dense_layers = True, or update TFLM."'
)


class Concerns(NamedTuple):
    """What an older TFLM would do to the models."""

    minimum: int | None = None  # the bound on its arena, if that is above today's minimum
    obstacle: str = ""  # why there is no bound, or why it may not run them
    per_channel: bool = False  # a FULLY_CONNECTED has a scale per channel
    on_esp: bool = False
    single_zero_points: bool = False


def _probe(name: str, member: str) -> str:
    """Return C++ that defines `name<T>::value`: whether T has this member."""
    return f"""template <class T, class = void> struct {name} {{ static constexpr bool value = false; }};
template <class T>
struct {name}<T, decltype(void(&T::{member}))> {{ static constexpr bool value = true; }};"""


def dense_check(name: str, concerns: Concerns, prefix: str, where: str) -> str:
    """Return C++ that stops a TFLM which cannot run per-channel dense layers. Empty if the models have none.

    It needs the resolver's header.
    """
    if not concerns.per_channel:
        return ""
    # With `struct` in front, the name also compiles on the earliest trees, which lack the structure.
    owner, member = "struct OpDataFullyConnected", "is_per_channel"
    if concerns.on_esp:
        # esp-tflite-micro has had the field since 1.3.3, but reads it only from 1.3.4, which has this method.
        owner, member = "MicroMutableOpResolver<1>", "AddReverseV2"
    probe = f"{name}_{where}_per_channel_"
    return f"""{if_found(include_path(_DENSE, prefix))}
#ifdef TENSORFLOW_LITE_MICRO_KERNELS_FULLY_CONNECTED_H_
namespace tflite {{ namespace micro {{ namespace {probe} {{
using Owner = {owner};
{_probe("Has", member)}
static_assert(Has<Owner>::value,
    "{name}: this TFLM cannot run a FULLY_CONNECTED with a scale per channel. Convert with "
    {_PER_CHANNEL});
}} }} }}
#endif
"""


def _shrunk_check(name: str, prefix: str) -> str:
    """Return C++ that stops a TFLM which cannot read one zero point for many scales.

    TFLM has read that since December 2021. The header that is looked for came soon after.
    """
    interpreter, context = (include_path(path, prefix) for path in (_INTERPRETER, _CONTEXT))
    return f"""#ifdef __has_include
#if __has_include({interpreter}) && !__has_include({context})
static_assert(false, "{name}: this TFLM cannot read a shrunk model. "
    "{_NAME_IT}");
#endif
#endif"""


def age_checks(names: Names, concerns: Concerns, prefix: str) -> str:
    """Return the part of the arena header that detects an older TFLM. Empty if no model is concerned."""
    m, name = names.macro, names.name
    if not (concerns.minimum or concerns.obstacle or concerns.per_channel or concerns.single_zero_points):
        return ""
    resolver = include_path("tensorflow/lite/micro/micro_mutable_op_resolver.h", prefix)
    older = f'"{name}: this TFLM is from before December 2024'
    checks = []
    if concerns.on_esp and concerns.per_channel:
        checks.append(if_found(resolver))
    checks.append(dense_check(name, concerns, prefix, "arena"))
    current = f"{name}_is_current_<::tflite::MicroInterpreter>::value"
    if concerns.obstacle or concerns.minimum:
        checks.append(_probe(f"{name}_is_current_", "SetAlternateProfiler"))
    if concerns.obstacle:
        checks.append(
            f'static_assert({current},\n    {older}: {comment_text(concerns.obstacle)}. "\n    "{_NAME_IT}");'
        )
    elif concerns.minimum:
        checks += [
            f"#undef {m}_CHECK_AGE_",
            f"#define {m}_CHECK_AGE_(size) static_assert({current} || (size) >= {concerns.minimum}, \\\n"
            f'    {older}, and may need {concerns.minimum} bytes. " \\\n    "{_NAME_IT}")',
            f"{m}_CHECK_AGE_({m}_ARENA_SIZE);",
        ]
    if concerns.single_zero_points:
        checks.append(_shrunk_check(name, prefix))
    body = "\n".join(filter(None, (check.strip() for check in checks)))
    return f"""
/* An older TFLM does otherwise with this model, so its age is checked wherever its headers can be found. */
#if defined(__cplusplus) && !defined({m}_SKIP_TARGET_CHECK)
extern "C++" {{
{if_found(include_path(_INTERPRETER, prefix))}
#ifdef TENSORFLOW_LITE_MICRO_MICRO_INTERPRETER_H_
{body}
#endif
}}
#endif
"""
