"""About how many instructions a model would take after a remedy."""

from collections import Counter

from budget.emulate import work
from budget.firmware.state import Firmware, LoadedModel
from budget.model.graph import Node
from budget.records.measurement import Inference
from budget.target import CMSIS_NN
from budget.tflm.backends.cmsis_nn.leads import extra_instructions, is_rerouted

# Instructions for each multiply-accumulate, fitted to MLPerf Tiny's int8 layers with CMSIS-NN on a Cortex-M4.
_PER_MAC = {"CONV_2D": 1.45, "DEPTHWISE_CONV_2D": 3.5, "FULLY_CONNECTED": 1.9}
_PER_PLAIN_MAC = 16  # in any other kernel
_PER_OUTPUT, _PER_INPUT = 40, 6
_PER_TAP, _PER_COPY, _MORE_PER_MAC = 55, 2, 0.2  # of a convolution that first copies each window


def inference_of(model: LoadedModel, firmware: Firmware) -> Inference | None:
    """Return what a run has measured of the model's Invoke, if any has."""
    return next((run.inference for run in firmware.runs if run.model == model.name and run.inference), None)


def instructions(old: LoadedModel, new: LoadedModel, measured: Inference | None) -> tuple[float, float]:
    """Return the instructions of one inference before and after. Without a run, only their ratio is of use.

    A run says how far the estimate is off for each op, which holds for the changed model too.
    """
    (before, old_extra), (after, new_extra) = _by_op(old), _by_op(new)
    if measured is None:
        return before.total() + old_extra, after.total() + new_extra
    if new.baked:
        return measured.instructions, new.baked.result.instructions
    real = Counter[str]()
    for node in measured.nodes:
        real[node.op] += node.instructions
    real["CONV_2D"] -= old_extra
    change = sum((after[op] - own) * (real[op] / own if measured.nodes else 1) for op, own in before.items())
    return measured.instructions, measured.instructions + change + new_extra - old_extra


def _by_op(model: LoadedModel) -> tuple[Counter[str], int]:
    """Return an estimate for each op, and what the slower routine of rerouted convolutions adds to those."""
    is_tuned = model.prepared.runtime.target.kernel_set is CMSIS_NN
    counts, nodes = Counter[str](), list(model.prepared.graph.nodes)
    for node in (node for node in nodes if node.outputs and node.operands):
        counts[node.op] += 1 + round(_estimate(node, is_tuned=is_tuned and node.output.type == "int8"))
    return counts, sum(extra_instructions(node) for node in nodes if is_tuned and is_rerouted(node))


def _estimate(node: Node, *, is_tuned: bool) -> float:
    outputs, macs = node.output.count, work.macs(node) or 0
    if node.op == "RESHAPE":
        return outputs
    if not macs:
        return _PER_OUTPUT * outputs + _PER_INPUT * node.operands[0].count
    count = _PER_OUTPUT * outputs + macs * (
        _PER_MAC.get(node.op, _PER_PLAIN_MAC) if is_tuned else _PER_PLAIN_MAC
    )
    if is_tuned and node.op == "CONV_2D":
        channels, height, width, depth = node.input(1).shape
        if height * width > 1:
            count += (
                outputs // channels * height * width * (_PER_TAP + _PER_COPY * depth) + _MORE_PER_MAC * macs
            )
    return count
