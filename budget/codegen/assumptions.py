"""The static_asserts that the compiler's target is the one an arena was computed for."""

from collections.abc import Iterator

from budget.codegen.text import comment_text, if_found, include_path
from budget.names import Names
from budget.target import ANSI, KERNEL_SETS, P4, S3, Target
from budget.tflm.runtime import Runtime

# The macros by which CMSIS-NN itself chooses its code.
_SIMD_CONDITIONS = {
    "mve": "defined(__ARM_FEATURE_MVE)",
    "dsp": "defined(__ARM_FEATURE_DSP) && !defined(__ARM_FEATURE_MVE)",
    "plain": "!defined(__ARM_FEATURE_DSP) && !defined(__ARM_FEATURE_MVE)",
}
_IF_EARLY = "If your TFLM is from before August 2021, name it with tflm: {path: DIR} in budget.yaml. If not: "
_ESP_KERNEL = "tensorflow/lite/micro/kernels/esp_nn/conv.cc"
_SIMD_WORDS = {"mve": "with Helium (MVE)", "dsp": "with DSP and without MVE", "plain": "without DSP or MVE"}


def target_checks(names: Names, target: Target, include_prefix: str) -> str:
    """The part of the arena header that checks the ABI, the core and the build's options."""
    m, abi = names.macro, Runtime(target).abi

    def check(condition: str, assumed: str, fix: str) -> str:
        message = f'"{names.name}: the arena was computed for {assumed}. "\n    "{fix}"'
        return f"{m}_ASSERT_({condition},\n    {message});"

    def layout(struct: str, size: int) -> str:
        assumed, other, value = ("with", "Define", "false")
        if not target.static_memory:
            assumed, other, value = ("without", "Do not define", "true")
        # Until August 2021, a node had one field less.
        early = f'{_IF_EARLY}"\n    "' if struct == "TfLiteNode" and not target.release else ""
        return check(
            f"sizeof({struct}) {'<=' if target.release == 'early' else '=='} {size}",
            f"a {size}-byte {struct}, as in a build {assumed} TF_LITE_STATIC_MEMORY",
            f"{early}{other} that macro in every file, "
            f"or set tflm: {{static_memory: {value}}} in budget.yaml.",
        )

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
    options = "\n".join(
        f"#if {wrong}\n{check('0', assumed, fix)}\n#endif" for wrong, assumed, fix in _wrong_options(target)
    )
    if target.kernel_set.has_chips:
        options = f"{if_found(include_path('sdkconfig.h'))}\n{options}"
    elif target.kernel_set.is_reference and not target.release:
        # esp-tflite-micro defines ESP_NN for its own files only.
        wrong = check("0", "reference kernels, but this is esp-tflite-micro", "Name your ESP32 board.")
        options += f"\n{if_found(include_path(_ESP_KERNEL, include_prefix), wrong)}"
    common = include_path("tensorflow/lite/c/common.h", include_prefix)
    return f"""
#ifndef {m}_SKIP_TARGET_CHECK

{pointers}
enum {names.name}_enum_probe_ {{ {names.name}_enum_probe_value_ }};
{check(f"sizeof(enum {names.name}_enum_probe_) == {abi.enum}", *enums)}
{options}

/* TFLM's structures are checked wherever its headers can be found. */
{if_found(common)}
#ifdef TENSORFLOW_LITE_C_COMMON_H_
{check(f"sizeof(TfLiteType) == {abi.enum}", *enums)}
{layout("TfLiteTensor", abi.tensor)}
{layout("TfLiteNode", abi.node)}
{"" if target.release == "early" else layout("TfLiteEvalTensor", abi.eval_tensor)}
#endif

#endif /* {m}_SKIP_TARGET_CHECK */
"""


def _wrong_options(target: Target) -> Iterator[tuple[str, str, str]]:
    """For each build option that changes the arena: when it is wrong, what was assumed, and the fix."""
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


def _wrong_sdkconfig(target: Target) -> Iterator[tuple[str, str, str]]:
    if target.esp_nn == ANSI:
        yield (
            "defined(CONFIG_NN_OPTIMIZED)",
            "ESP-NN's plain C",
            "Set tflm: {esp_nn: VERSION} in budget.yaml.",
        )
        return
    yield "defined(CONFIG_NN_ANSI_C)", "ESP-NN's optimised code", "Set tflm: {esp_nn: ansi} in budget.yaml."
    tuned = {chip: f"defined(CONFIG_IDF_TARGET_{chip.upper()})" for chip in (S3, P4)}
    if target.chip:
        other = f"defined(CONFIG_IDF_TARGET) && !{tuned[target.chip]}" if target.chip in tuned else ""
        assumed = f"ESP-NN on the {comment_text(target.chip)}"
        yield other or " || ".join(tuned.values()), assumed, "Correct the board in budget.yaml."
