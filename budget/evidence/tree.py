"""Where a TFLM tree starts, which kernels it has, and how old it is. TFLM has no version to ask for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from budget.evidence import Files, Reading
from budget.target import CMSIS_NN, ESP_NN, REFERENCE, Quirk

MICRO = "tensorflow/lite/micro"
RESOLVER_HEADER = f"{MICRO}/micro_mutable_op_resolver.h"
EDGE_IMPULSE = "edge-impulse-sdk"
SOURCE = "the TFLM tree"

# Upstream, Arduino and Pico, Edge Impulse, Infineon, and NXP.
_ROOTS = (
    *("", "src", EDGE_IMPULSE, f"src/{EDGE_IMPULSE}"),
    *("include", "COMPONENT_ML_TFLM/include", "tensorflow-lite", "middleware/eiq/tensorflow-lite"),
)
_OPTIMISED = {"cmsis_nn": CMSIS_NN, "cmsis-nn": CMSIS_NN, "esp_nn": ESP_NN}
# Upstream's other folders under kernels/, and those in which a vendor only adds an op.
_USUAL_FOLDERS = r"arc\w*|ceva|ethos[-_]u|hexagon|neutron|portable_optimized|test\w*|vexriscv|xtensa\w*|\..*"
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
    """The folder at or under `path` that holds tensorflow/."""
    return next((path / root for root in _ROOTS if os.path.isfile(path / root / RESOLVER_HEADER)), None)  # noqa: PTH113


class Tree:
    def __init__(self, root: Path, files: Files) -> None:
        self.root, self.files = root, files
        self.is_edge_impulse = f'"{EDGE_IMPULSE}/' in files.text(root / RESOLVER_HEADER)

    def header(self, name: str) -> str:
        return self.files.text(self.root / MICRO / f"{name}.h")

    def source(self, name: str) -> str:
        return self.files.text(*(self.root / MICRO / f"{name}{suffix}" for suffix in (".cc", ".cpp")))

    def optimised(self, name: str, kernels: str) -> str:
        """The source of one of these kernels, if the tree has its own for them."""
        folders = [folder for folder, found in _OPTIMISED.items() if found.name == kernels]
        return "".join(self.source(f"kernels/{folder}/{name}") for folder in folders)

    def build(self, *, is_arm: bool | None) -> Iterator[Reading]:
        """The kernels and the macros, where the tree leaves no choice or has a usual one."""
        sets = [kernels for kernels in (CMSIS_NN, ESP_NN) if self.optimised("conv", kernels.name)]
        has_reference = bool(self.source("kernels/conv"))
        top = self.root.parent.parent if self.is_edge_impulse else self.root.parent
        if self.files.exists(top / "library.properties"):
            yield Reading("static_memory", False, "the Arduino library", is_firm=False)
        if self.is_edge_impulse:
            if is_arm is not False:
                yield Reading("kernels", CMSIS_NN.name, "Edge Impulse's default", is_firm=False)
        elif sets == [ESP_NN]:
            # Its build replaces the reference kernels, whatever the options are.
            if not is_arm:
                yield Reading("kernels", ESP_NN.name, SOURCE)
                yield Reading("static_memory", True, SOURCE, self.files.exists(self.root / "CMakeLists.txt"))
        elif len(sets) == 1 and not has_reference:
            yield Reading("kernels", sets[0].name, SOURCE)
        elif has_reference and not sets:
            yield Reading(
                "kernels", REFERENCE.name, SOURCE, is_firm=False
            )  # others may be added from outside

    def age(self, kernels: str) -> Iterator[Reading]:
        """The release, and what sets this tree apart when it is built with these kernels."""
        release, conv = "current", self.header("kernels/conv")
        if not (conv or self.header("micro_allocator")):
            # Of a few headers, only the resolver's may tell: it got this method in the summer of 2025.
            if "AddReverseV2" not in self.header("micro_mutable_op_resolver"):
                return
        elif "weights_scratch_index" not in conv:
            release = "older" if self.header("micro_resource_variable") else "early"
        quirks = [*self._own_quirks(kernels), *(self._old_quirks(kernels) if release != "current" else ())]
        if release == "early":
            for op, name in _UINT8_FILES.items():
                if "case kTfLiteUInt8" in (self.optimised(name, kernels) or self.source(f"kernels/{name}")):
                    quirks.append(f"{Quirk.UINT8}{op}")
        yield Reading("release", release, SOURCE)
        yield Reading("quirks", tuple(sorted(set(map(str, quirks)))), SOURCE)

    def _own_quirks(self, kernels: str) -> Iterator[str]:
        _, folders, _ = next(os.walk(self.root / MICRO / "kernels"), ("", [], []))
        has_own = any(name not in _OPTIMISED and not re.fullmatch(_USUAL_FOLDERS, name) for name in folders)
        if has_own or re.search(_VENDORS, self.header("micro_interpreter")):
            yield Quirk.FORK
        if kernels != ESP_NN.name:
            return
        if self.is_edge_impulse:  # which has a copy of ESP-NN, and its own way of calling it
            yield Quirk.FORK
        if "sizeof(OpDataConv)" in self.optimised("conv", kernels):
            yield Quirk.SHORT_CONV_DATA
        dense = self.optimised("fully_connected", kernels)
        if dense and "is_per_channel" not in dense:
            yield Quirk.NO_PER_CHANNEL

    def _old_quirks(self, kernels: str) -> Iterator[str]:
        """Where a tree comes without its sources, the worse case is assumed."""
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
