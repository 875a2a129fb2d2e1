"""The static_asserts that the compiler's target is the one an arena was computed for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from budget.codegen.text import comment_text, if_found, include_path
from budget.names import Names
from budget.structures import Options
from budget.target import ANSI, EARLY, KERNEL_SETS, Target
from budget.tflm.backends.esp_nn.forms import chips_with_own_scratch
from budget.tflm.releases import abi_of

# When an assumption is wrong, as a condition for #if; what was assumed; and the fix.
_Wrong = tuple[str, str, str]

# The macros by which CMSIS-NN itself chooses its code.
_SIMD_CONDITIONS = {
    "mve": "defined(__ARM_FEATURE_MVE)",
    "dsp": "defined(__ARM_FEATURE_DSP) && !defined(__ARM_FEATURE_MVE)",
    "plain": "!defined(__ARM_FEATURE_DSP) && !defined(__ARM_FEATURE_MVE)",
}
_IF_EARLY = "If your TFLM is from before August 2021, name it with tflm: {path: DIR} in budget.yaml. If not: "
_IF_LARGER = "Name this TFLM with tflm: {path: DIR} and generate again. If it is named, upgrade tflm-budget."
# The headers of TFLM's C structures in each place that they have had, the newest first.
_PLACES = (
    ("micro/builtin_op_data",),
    ("micro/c/common", "micro/c/builtin_op_data"),
    ("c/common", "c/builtin_op_data"),
)
_NEWEST_GUARD = "defined(TENSORFLOW_LITE_MICRO_BUILTIN_OP_DATA_H_)"
_ESP_KERNEL = "tensorflow/lite/micro/kernels/esp_nn/conv.cc"
_LATER_ESP_KERNEL = "tensorflow/lite/micro/kernels/esp_nn/logistic.cc"  # a tree with it has the option too
_USES_ESP_NN = "defined(CONFIG_ESP_TFLITE_MICRO_USE_ESP_NN)"
_SIMD_WORDS = {"mve": "with Helium (MVE)", "dsp": "with DSP and without MVE", "plain": "without DSP or MVE"}


def target_checks(names: Names, target: Target, include_prefix: str, options: Sequence[Options]) -> str:
    """Return the part of the arena header that checks the ABI, the core, the build and TFLM's structures."""
    m, abi, check = names.macro, abi_of(target), partial(_check, names)
    flag, value = ("-fshort-enums", "false") if target.short_enums else ("-fno-short-enums", "true")
    enums = (
        f"{abi.enum}-byte enums",
        f"Compile with {flag}, or set tflm: {{short_enums: {value}}} in budget.yaml.",
    )
    pointers = check(
        f"sizeof(void*) == {abi.pointer}",
        f"{abi.pointer}-byte pointers",
        f"For a test on the host, define {m}_SKIP_TARGET_CHECK and use a larger arena.",
    )
    build = _conditional_checks(names, _wrong_options(target))
    if target.kernel_set.has_chips:
        build = f"{if_found(include_path('sdkconfig.h'))}\n{build}"
    if wrong_components := _conditional_checks(names, _wrong_component(target, include_prefix)):
        # esp-tflite-micro defines ESP_NN for its own files only, so it is known by one of those.
        settings = "" if target.kernel_set.has_chips else f"{if_found(include_path('sdkconfig.h'))}\n"
        is_esp = f"__has_include({include_path(_ESP_KERNEL, include_prefix)})"
        build += f"\n#ifdef __has_include\n#if {is_esp}\n{settings}{wrong_components}\n#endif\n#endif"
    type_check = check(f"sizeof(TfLiteType) == {abi.enum}", *enums)
    return f"""
#ifndef {m}_SKIP_TARGET_CHECK

{pointers}
enum {names.name}_enum_probe_ {{ {names.name}_enum_probe_value_ }};
{check(f"sizeof(enum {names.name}_enum_probe_) == {abi.enum}", *enums)}
{build}

{_structure_checks(names, target, include_prefix, options, type_check)}

#endif /* {m}_SKIP_TARGET_CHECK */
"""


def _check(names: Names, condition: str, assumed: str, fix: str) -> str:
    message = f'"{names.name}: the arena was computed for {assumed}. "\n    "{fix}"'
    return f"{names.macro}_ASSERT_({condition},\n    {message});"


def _conditional_checks(names: Names, cases: Iterable[_Wrong]) -> str:
    return "\n".join(
        f"#if {wrong}\n{_check(names, '0', assumed, fix)}\n#endif" for wrong, assumed, fix in cases
    )


def _structure_checks(
    names: Names, target: Target, prefix: str, options: Sequence[Options], type_check: str
) -> str:
    """Return the checks of TFLM's C structures, in whichever of their places the compiler finds them."""
    abi = abi_of(target)
    sizes = {"TfLiteTensor": abi.tensor, "TfLiteNode": abi.node}
    option_sizes = {}
    if target.release != EARLY:
        sizes["TfLiteEvalTensor"] = abi.eval_tensor
        option_sizes = {each.name: each.layout(target)[0] for each in options}

    def at_most(sizes: Mapping[str, int]) -> str:
        checks = (
            _check(names, f"sizeof({struct}) <= {size}", f"a {struct} of {size} bytes", _IF_LARGER)
            for struct, size in sizes.items()
        )
        return "".join(f"{check}\n" for check in checks)

    newest, moved, old = (
        [include_path(f"tensorflow/lite/{name}.h", prefix) for name in place] for place in _PLACES
    )
    layouts = "\n".join(_layout_check(names, target, struct, size) for struct, size in sizes.items())
    return f"""/* TFLM's structures are checked wherever its headers can be found. */
#ifdef __has_include
#if __has_include({newest[0]})
#include {newest[0]}
#elif __has_include({moved[0]})
#include {moved[0]}
{if_found(moved[1])}
#elif __has_include({old[0]})
#include {old[0]}
{if_found(old[1])}
#endif
#endif
#ifdef __cplusplus
namespace tflite {{ namespace micro {{
#endif
#if {_NEWEST_GUARD} || defined(TENSORFLOW_LITE_MICRO_C_COMMON_H_)
{type_check}
{at_most(sizes)}#elif defined(TENSORFLOW_LITE_C_COMMON_H_)
{type_check}
{layouts}
#endif
#if {_NEWEST_GUARD} || defined(TENSORFLOW_LITE_MICRO_C_BUILTIN_OP_DATA_H_) || \\
    defined(TENSORFLOW_LITE_C_BUILTIN_OP_DATA_H_)
{at_most(option_sizes)}#endif
#ifdef __cplusplus
}} }}
#endif"""


def _layout_check(names: Names, target: Target, struct: str, size: int) -> str:
    """Return the check of one of the structures whose size depends on TF_LITE_STATIC_MEMORY."""
    assumed, other, value = ("with", "Define", "false")
    if not target.has_small_structures:
        assumed, other, value = ("without", "Do not define", "true")
    # Until August 2021, a node had one field less.
    early = f'{_IF_EARLY}"\n    "' if struct == "TfLiteNode" and not target.release else ""
    return _check(
        names,
        f"sizeof({struct}) {'<=' if target.release == EARLY else '=='} {size}",
        f"a {size}-byte {struct}, as in a build {assumed} TF_LITE_STATIC_MEMORY",
        f"{early}{other} that macro in every file, or set tflm: {{static_memory: {value}}} in budget.yaml.",
    )


def _wrong_options(target: Target) -> Iterator[_Wrong]:
    """Yield a case for each build option that changes the arena."""
    yield (
        "defined(USE_TFLM_COMPRESSION)",
        "TFLM without USE_TFLM_COMPRESSION",
        "Build without it: the memory that it takes is not modelled.",
    )
    if target.kernel_set.is_reference:
        for macro, kernels in ((other.macro, name) for name, other in KERNEL_SETS.items() if other.macro):
            yield (
                f"defined({macro})",
                f"reference kernels, but {macro} is defined",
                f"Set kernels: {kernels} in budget.yaml.",
            )
    if target.kernel_set.has_chips:
        yield from _wrong_sdkconfig(target)
    if target.kernel_set.has_variants:
        yield (
            f"!({_SIMD_CONDITIONS[target.simd]})",
            f"CMSIS-NN on a core {_SIMD_WORDS[target.simd]}",
            "Check -mcpu against the board in budget.yaml.",
        )
        is_armclang = target.compiler == "armclang"
        yield (
            f"{'!' if is_armclang else ''}defined(__ARMCC_VERSION)",
            f"CMSIS-NN built by {'Arm Compiler 6' if is_armclang else 'GCC or Clang'}",
            f"Set tflm: {{compiler: {'gcc' if is_armclang else 'armclang'}}} in budget.yaml.",
        )


def _wrong_sdkconfig(target: Target) -> Iterator[_Wrong]:
    if target.esp_nn == ANSI:
        yield (
            "defined(CONFIG_NN_OPTIMIZED)",
            "ESP-NN's plain C",
            "Set tflm: {esp_nn: VERSION} in budget.yaml.",
        )
        return
    yield "defined(CONFIG_NN_ANSI_C)", "ESP-NN's optimised code", "Set tflm: {esp_nn: ansi} in budget.yaml."
    if target.chip:
        tuned = chips_with_own_scratch(target)
        wrong = [_is_chip(chip) for chip in tuned if chip != target.chip]
        if target.chip in tuned:
            wrong.append(f"(defined(CONFIG_IDF_TARGET) && !{_is_chip(target.chip)})")
        assumed = f"ESP-NN on the {comment_text(target.chip)}"
        yield " || \\\n    ".join(wrong), assumed, "Correct the board in budget.yaml."


def _is_chip(chip: str) -> str:
    return f"defined(CONFIG_IDF_TARGET_{chip.upper()})"


def _wrong_component(target: Target, prefix: str) -> Iterator[_Wrong]:
    """Yield the cases that apply where the headers are those of esp-tflite-micro."""
    is_later = f"__has_include({include_path(_LATER_ESP_KERNEL, prefix)})"
    if target.kernel_set.is_reference and (target.chip or not target.release):
        # The option's macro is missing both where it is off and where the component is too old to have it.
        yield (
            _USES_ESP_NN if target.release else f"{_USES_ESP_NN} || !{is_later}",
            "reference kernels, but this is esp-tflite-micro with ESP-NN",
            "Name your ESP32 board, or generate again in the project's folder.",
        )
    if not target.kernel_set.has_chips:
        return
    yield (
        f"{is_later} && defined(CONFIG_IDF_TARGET) && !{_USES_ESP_NN}",
        "ESP-NN, but CONFIG_ESP_TFLITE_MICRO_USE_ESP_NN is off",
        "Generate again in the project's folder, or set kernels: reference in budget.yaml.",
    )
    if target.has_more_esp_kernels is False:
        yield is_later, "an esp-tflite-micro with fewer kernels of its own", _IF_LARGER
