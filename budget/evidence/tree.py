"""Where a TFLM tree starts, which kernels it has, and how old it is. TFLM has no version to ask for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from budget.evidence import Files, Reading
from budget.evidence.components import manifest_version
from budget.op_files import FILE_OPS, op_spelt
from budget.structures import OPTIONS
from budget.target import (
    CMSIS_NN,
    DECEMBER_2024,
    EARLY,
    ESP_NN,
    OCTOBER_2026,
    OLDER,
    REFERENCE,
    Quirk,
    version_numbers,
)

MICRO = "tensorflow/lite/micro"
RESOLVER_HEADER = f"{MICRO}/micro_mutable_op_resolver.h"
EDGE_IMPULSE = "edge-impulse-sdk"
SOURCE = "the TFLM tree"
ESP_NN_OPTION = "CONFIG_ESP_TFLITE_MICRO_USE_ESP_NN"
LAST_KNOWN_COMPONENT = (1, 4, 3)  # of esp-tflite-micro

# Upstream, Arduino and Pico, Edge Impulse, Infineon, and NXP.
_ROOTS = (
    *("", "src", EDGE_IMPULSE, f"src/{EDGE_IMPULSE}"),
    *("include", "COMPONENT_ML_TFLM/include", "tensorflow-lite", "middleware/eiq/tensorflow-lite"),
)
_OPTIMISED = {"cmsis_nn": CMSIS_NN, "cmsis-nn": CMSIS_NN, "esp_nn": ESP_NN}
# Upstream's other folders under kernels/, and those in which a vendor only adds an op.
_USUAL_FOLDERS = re.compile(
    r"arc\w*|ceva|ethos[-_]u|hexagon|internal|neutron|portable_optimized|test\w*|vexriscv|xtensa\w*|\..*"
)
CMSIS_NN_FOLDERS = (f"{MICRO}/tools/make/downloads/cmsis_nn", "third_party/cmsis_nn")
_TRANSPOSED_CONVOLUTION = "Source/ConvolutionFunctions/arm_transpose_conv_s8.c"
# Each place that the options' structures have had, the newest first. The earlier ones may only include it.
_OPTIONS_HEADERS = ("micro/builtin_op_data.h", "micro/c/builtin_op_data.h", "core/c/builtin_op_data.h")
_LAST_KNOWN_YEAR = 2026
_MORE_ESP_FILES = ("logistic", "quantize", "hard_swish", "batch_matmul")
_VENDORS = r"Infineon|IFX_PATCH|Ambiq"
_UINT8_FILES = {
    **{"CONV_2D": "conv", "DEPTHWISE_CONV_2D": "depthwise_conv", "FULLY_CONNECTED": "fully_connected"},
    **{"AVERAGE_POOL_2D": "pooling", "MAX_POOL_2D": "pooling", "SOFTMAX": "softmax"},
    **{"ADD": "add", "SUB": "sub", "MUL": "mul", "CONCATENATION": "concatenation", "PAD": "pad"},
    **{"RELU": "activations", "RELU6": "activations", "DEQUANTIZE": "dequantize"},
}
# The ops that got a CMSIS-NN kernel late.
_LATE_FILES = {
    **{"TRANSPOSE_CONV": "transpose_conv", "UNIDIRECTIONAL_SEQUENCE_LSTM": "unidirectional_sequence_lstm"},
    **{"BATCH_MATMUL": "batch_matmul", "TRANSPOSE": "transpose", "PAD": "pad", "PADV2": "pad"},
    **{"MAXIMUM": "maximum_minimum", "MINIMUM": "maximum_minimum"},
}


def find_root(path: Path) -> Path | None:
    """Return the folder at or under `path` that holds tensorflow/. None if no usual place does."""
    return next((path / root for root in _ROOTS if os.path.isfile(path / root / RESOLVER_HEADER)), None)  # noqa: PTH113


def without_comments(source: str) -> str:
    """Return C++ text with a space in place of each comment."""
    return re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", " ", source, flags=re.DOTALL)


class Tree:
    """A TFLM source tree, read for signs of its build and its age. Any of its files may be missing."""

    def __init__(self, root: Path, files: Files) -> None:
        self.root, self.files = root, files
        self.is_edge_impulse = f'"{EDGE_IMPULSE}/' in files.text(root / RESOLVER_HEADER)

    def header(self, name: str) -> str:
        """Return the text of `<name>.h` under tensorflow/lite/micro. Empty if there is none."""
        return self.files.text(self.root / MICRO / f"{name}.h")

    def source(self, name: str) -> str:
        """Return the text of `<name>.cc` or `.cpp` under tensorflow/lite/micro. Empty if there is none."""
        return self.files.text(*(self.root / MICRO / f"{name}{suffix}" for suffix in (".cc", ".cpp")))

    def optimised(self, name: str, kernels: str) -> str:
        """Return the source of a kernel as this set of kernels has it. Empty if the tree has no such file."""
        folders = [folder for folder, found in _OPTIMISED.items() if found.name == kernels]
        return "".join(self.source(f"kernels/{folder}/{name}") for folder in folders)

    def build(self, *, is_arm: bool | None) -> Iterator[Reading]:
        """Yield the kernels and the macros, where the tree leaves no choice or has a usual one."""
        sets = [kernels for kernels in (CMSIS_NN, ESP_NN) if self.optimised("conv", kernels.name)]
        has_reference = bool(self.source("kernels/conv"))
        top = self.root.parent.parent if self.is_edge_impulse else self.root.parent
        if self.files.exists(top / "library.properties"):
            yield Reading("static_memory", False, "the Arduino library", is_firm=False)
        if self.is_edge_impulse:
            if is_arm is not False:
                yield Reading("kernels", CMSIS_NN.name, "Edge Impulse's default", is_firm=False)
        elif sets == [ESP_NN]:
            # Its build replaces the reference kernels, unless it has an option for that.
            if not is_arm:
                yield Reading("kernels", ESP_NN.name, SOURCE, is_firm=not self.has_esp_nn_option())
                has_build = self.files.exists(self.root / "CMakeLists.txt")
                yield Reading("static_memory", True, SOURCE, is_firm=has_build)
        elif len(sets) == 1 and not has_reference:
            yield Reading("kernels", sets[0].name, SOURCE)
        elif has_reference and not sets:
            # Others may be added from outside.
            yield Reading("kernels", REFERENCE.name, SOURCE, is_firm=False)

    def has_esp_nn_option(self) -> bool:
        """Whether this is an esp-tflite-micro that can be built without ESP-NN."""
        return ESP_NN_OPTION in self.files.text(self.root / "CMakeLists.txt")

    def age(self, kernels: str) -> Iterator[Reading]:
        """Yield the release, and what sets this tree apart when it is built with these kernels."""
        release = self._release()
        if not release:
            return
        is_older = release in (EARLY, OLDER)
        quirks = [*self._cmsis_nn_quirks(kernels, is_older), *self._esp_nn_quirks(kernels)]
        if self._is_fork(is_older):
            quirks.append(Quirk.FORK)
        elif not is_older and self._is_newer(release):
            release = OCTOBER_2026
            quirks.append(Quirk.NEWER)
        if self._has_moved_structures():
            quirks.append(Quirk.STATIC_LAYOUTS)
        if is_older:
            quirks += self._old_quirks(kernels)
        if release == EARLY:
            for op, name in _UINT8_FILES.items():
                if "case kTfLiteUInt8" in (self.optimised(name, kernels) or self.source(f"kernels/{name}")):
                    quirks.append(f"{Quirk.UINT8}{op}")
        yield Reading("release", release, SOURCE)
        yield Reading("quirks", tuple(sorted(set(map(str, quirks)))), SOURCE)

    def _release(self) -> str:
        """Return the tree's release, or "" if it has too few files to tell.

        The signs of the newest release come first.
        """
        resolver = self.header("micro_mutable_op_resolver")
        has_moved = re.search(r"namespace tflite\s*(\{\s*namespace |::)micro\b", resolver)
        has_internal = "internal" in self._kernel_folders() and not self.is_edge_impulse
        if has_moved or has_internal or self._has_moved_structures() or "quant_spec" in self._options():
            return OCTOBER_2026
        conv = self.header("kernels/conv")
        if not (conv or self.header("micro_allocator")):
            # Of a few headers, only the resolver's may tell: it got this method in the summer of 2025.
            return DECEMBER_2024 if "AddReverseV2" in resolver else ""
        if "weights_scratch_index" in conv:
            return DECEMBER_2024
        return OLDER if self.header("micro_resource_variable") else EARLY

    def _has_moved_structures(self) -> bool:
        return bool(self.header("c/common")) or "struct TfLiteTensor" in self.header("micro_common")

    def _options(self) -> str:
        """Return the header that defines the options' structures, without its comments."""
        texts = (self.files.text(self.root / "tensorflow/lite" / name) for name in _OPTIONS_HEADERS)
        return without_comments(next((text for text in texts if "TfLiteConvParams" in text), ""))

    def _kernel_folders(self) -> list[str]:
        return next(os.walk(self.root / MICRO / "kernels"), ("", [], []))[1]

    def _unknown_folders(self) -> list[str]:
        folders = self._kernel_folders()
        return [name for name in folders if name not in _OPTIMISED and not _USUAL_FOLDERS.fullmatch(name)]

    def _is_fork(self, is_older: bool) -> bool:
        """Whether a vendor has signed the tree, or has added a folder with kernels of their own."""
        if re.search(_VENDORS, self.header("micro_interpreter")):
            return True
        folders = [self.root / MICRO / "kernels" / name for name in self._unknown_folders()]
        has_kernels = any(file.stem in FILE_OPS for folder in folders for file in folder.iterdir())
        return has_kernels or (is_older and bool(folders))

    def _is_newer(self, release: str) -> bool:
        """Whether the tree holds something that upstream did not have when the rules were written."""
        resolver = self.header("micro_mutable_op_resolver")
        headers = (resolver, self.header("micro_interpreter"), self.header("micro_allocator"))
        years = (int(year) for text in headers for year in re.findall(r"Copyright (\d{4}) The Tensor", text))
        if max(years, default=0) > _LAST_KNOWN_YEAR or self._unknown_folders() or self._has_more_options():
            return True
        if self._component_version() > LAST_KNOWN_COMPONENT:
            return True
        # Until then, an op that upstream lacks is one that a vendor has added, and changes no other.
        methods = set(re.findall(r"TfLiteStatus\s+Add(\w+)\s*\(", without_comments(resolver)))
        return release == OCTOBER_2026 and not all(map(op_spelt, methods - {"Custom", "Builtin"}))

    def _component_version(self) -> tuple[int, ...]:
        """Return the version of esp-tflite-micro. Empty for any other tree."""
        if not self.optimised("conv", ESP_NN.name):
            return ()
        return version_numbers(manifest_version(self.root, self.files))

    def _has_more_options(self) -> bool:
        """Whether the structure of some op's options has a member that the rules do not count."""
        flat = re.sub(r"\bstruct\s*\{[^{}]*\}\s*(?=[a-z])", "", self._options())  # a nested one is a member
        members = {name: body.count(";") for body, name in re.findall(r"\{([^{}]*)\}\s*(\w+)\s*;", flat)}
        return any(members.get(each.name, 0) > len(each.members.split()) for each in OPTIONS.values())

    def _cmsis_nn_quirks(self, kernels: str, is_older: bool) -> Iterator[str]:
        if kernels != CMSIS_NN.name:
            return
        pooling = self.optimised("pooling", kernels)
        if is_older or re.search(r"(in|out)put_dims(->|\.)n = 1;", pooling):
            yield Quirk.ONE_BATCH
        elif not pooling and self._release() != OCTOBER_2026:
            yield Quirk.MAYBE_ONE_BATCH
        sources = (self.root / folder / _TRANSPOSED_CONVOLUTION for folder in CMSIS_NN_FOLDERS)
        if "rows_to_flush" in self.files.text(*sources):
            yield Quirk.MENDED_ROWS

    def _esp_nn_quirks(self, kernels: str) -> Iterator[str]:
        if kernels != ESP_NN.name:
            return
        if self.is_edge_impulse:  # which has a copy of ESP-NN, and its own way of calling it
            yield Quirk.FORK
        if "sizeof(OpDataConv)" in self.optimised("conv", kernels):
            yield Quirk.SHORT_CONV_DATA
        if any(self.optimised(name, kernels) for name in _MORE_ESP_FILES):
            yield Quirk.MORE_ESP_KERNELS
        dense = self.optimised("fully_connected", kernels)
        if dense and "is_per_channel" not in dense:
            yield Quirk.NO_PER_CHANNEL

    def _old_quirks(self, kernels: str) -> Iterator[str]:
        """Yield the quirks of a tree from before December 2024.

        Where a tree comes without its sources, the worse case is assumed.
        """
        lacks = {
            Quirk.NO_PER_CHANNEL: "is_per_channel" not in self.header("kernels/fully_connected"),
            Quirk.OLD_LSTM: "OpDataLSTM" not in self.header("kernels/lstm_shared"),
            Quirk.ONE_PLAN: "offline_index" not in self.source("micro_allocation_info"),
            Quirk.OLD_PLANNER: not self.header("micro_allocation_info"),
            Quirk.EVERY_ZERO_POINT: not self.header("micro_context"),
            Quirk.ERROR_REPORTER: "ErrorReporter" in self.header("micro_allocator"),
        }
        yield from (quirk for quirk, is_so in lacks.items() if is_so)
        if kernels != CMSIS_NN.name:
            return
        dense = self.optimised("fully_connected", kernels)
        keeps_all = not dense or (
            "per_channel_output_multiplier" in dense and "data->accum_depth" not in dense
        )
        if lacks[Quirk.ERROR_REPORTER] and keeps_all:
            yield Quirk.DENSE_MULTIPLIERS
        has_sources = self.is_edge_impulse or self.optimised("conv", kernels)
        for op, name in _LATE_FILES.items():
            source = self.source(f"kernels/{name}") if self.is_edge_impulse else self.optimised(name, kernels)
            if has_sources and "arm_" not in source:
                yield f"{Quirk.REFERENCE}{op}"
            elif "lstm" in name and not re.search(r"arm_lstm_unidirectional_s16\b", source):
                yield Quirk.OLD_LSTM
