"""The header that registers exactly the ops of a model."""

from collections.abc import Sequence

from budget.codegen.age import Concerns, dense_check
from budget.codegen.text import checked, header_file, include_path, string_literal
from budget.names import Names
from budget.target import CMSIS_NN
from budget.tflm.resolver import Registration
from budget.tflm.tree import RESOLVER_HEADER

# The registration type has had three names. Every version of the resolver's header declares this function.
_REGISTRATION_POINTER = "decltype(::tflite::Register_DETECTION_POSTPROCESS())"


def resolver_header(
    name: str,
    registrations: Sequence[Registration],
    *,
    include_prefix: str = "",
    concerns: Concerns | None = None,
) -> str:
    """Return the text of `<name>_resolver.h`.

    `include_prefix` is the folder that a fork keeps TFLM's headers in.
    """
    preamble = registration_declarations(registrations, include_prefix)
    if any(entry.specialised and not _is_users(entry) for entry in registrations):
        preamble += ["", _fallback_notice(name)]
    if check := dense_check(name, concerns or Concerns(), include_prefix, "resolver"):
        preamble += ["", check.strip()]
    lines = "\n".join(preamble)
    calls = "".join(f"  TF_LITE_ENSURE_STATUS(resolver.{_call(entry)});\n" for entry in registrations)
    body = f"""
{lines}

namespace {name} {{

constexpr unsigned int kOpCount = {len(registrations)};

// The interpreter keeps pointers into its resolver, so give the resolver static storage.
using OpResolver = ::tflite::MicroMutableOpResolver<{"kOpCount" if registrations else 1}>;

// Call this once, on an empty resolver. It stops at the first op that cannot be added.
inline TfLiteStatus RegisterOps(OpResolver&{" resolver" if registrations else ""}) {{
{calls}  return kTfLiteOk;
}}

}}  // namespace {name}
"""
    return header_file(Names(name).resolver_header, body)


def registration_declarations(registrations: Sequence[Registration], include_prefix: str) -> list[str]:
    """Return the lines that declare TFLM's resolver, and the functions that give these registrations."""
    includes = {
        include_path(entry.header, "" if _is_users(entry) else include_prefix)
        for entry in registrations
        if entry.header
    }
    lines = [
        f"#include {path}" for path in (include_path(RESOLVER_HEADER, include_prefix), *sorted(includes))
    ]
    undeclared = {entry.specialised for entry in registrations if _is_users(entry) and not entry.header}
    if undeclared:
        lines += ["", *sorted(_declaration(function) for function in undeclared if function)]
    return lines


def _fallback_notice(name: str) -> str:
    """Return the lines that tell of typed registrations which TFLM's headers will replace by general ones.

    It is a message and no warning, because the firmware works, and has to build under -Werror. Arduino's
    library tests ARDUINO in place of the macro.
    """
    macro = CMSIS_NN.macro
    return f"""#if !defined({macro}) && !defined(ARDUINO) && !defined({Names(name).macro}_SKIP_TARGET_CHECK)
#pragma message("{name}: {macro} is not defined, so TFLM links its general, larger kernels. " \\
                "Compile with -D{macro}, or set specialise: off in budget.yaml.")
#endif"""


def _is_users(entry: Registration) -> bool:
    return entry.method == "AddCustom"


def _call(entry: Registration) -> str:
    arguments = [string_literal(entry.op)] if _is_users(entry) else []
    if entry.specialised:
        arguments.append(f"::{checked(entry.specialised, 'function').removeprefix('::')}()")
    return f"{entry.method}({', '.join(arguments)})"


def _declaration(function: str) -> str:
    """Declare the user's registration function, for which they named no header."""
    *namespaces, last = checked(function, "function").removeprefix("::").split("::")
    text = f"{_REGISTRATION_POINTER} {last}();"
    for namespace in reversed(namespaces):
        text = f"namespace {namespace} {{ {text} }}"
    return text
