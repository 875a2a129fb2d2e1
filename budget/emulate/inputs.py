"""The inputs that a model is measured with."""

import random
import struct
from collections.abc import Sequence
from pathlib import Path

from budget.errors import BudgetError
from budget.files import MIB, read_bytes
from budget.model.graph import Graph, Tensor
from budget.tflm.abi import tensor_bytes

MAX_INPUT_BYTES = 256 * MIB


def model_inputs(graph: Graph, files: Sequence[Path] = (), *, seed: int = 0) -> tuple[bytes, ...]:
    """Return the raw bytes of each input: those of the user's files, or else the noise of this seed."""
    tensors = graph.subgraphs[0].inputs
    if sum(map(tensor_bytes, tensors)) > MAX_INPUT_BYTES:
        raise BudgetError(
            f"its inputs take more than the {MAX_INPUT_BYTES // MIB} MiB that can be measured",
            file=graph.source,
            fix="Check their shapes.",
        )
    if not files:
        noise = random.Random(seed)
        return tuple(_noise(tensor, noise, is_true=seed % 2 == 0) for tensor in tensors)
    if len(files) != len(tensors):
        raise BudgetError(
            f"got {len(files)} input file(s) for {len(tensors)} input(s)",
            file=graph.source,
            fix="Give one file for each input, in order.",
        )
    contents = tuple(read_bytes(file, "input", MAX_INPUT_BYTES) for file in files)
    for file, content, tensor in zip(files, contents, tensors, strict=True):
        if len(content) != tensor_bytes(tensor):
            raise BudgetError(
                f"it holds {len(content):,} B, and {tensor}, {tensor.type} {list(tensor.shape)}, "
                f"takes {tensor_bytes(tensor):,} B",
                file=file,
                fix="Write the values as raw little-endian bytes, as numpy's tofile() does.",
            )
    return contents


def _noise(tensor: Tensor, noise: random.Random, *, is_true: bool) -> bytes:
    if tensor.type == "float32":  # from 0 to 1, where every op is defined
        return struct.pack(f"<{tensor.count}f", *(noise.random() for _ in range(tensor.count)))
    if tensor.type in ("int8", "uint8", "int16"):
        return noise.randbytes(tensor_bytes(tensor))
    if tensor.type == "bool":
        return bytes([is_true]) * tensor_bytes(tensor)
    # A wider integer is as a rule an index or a count, for which only zero is sure to be in range.
    return b"\0" * tensor_bytes(tensor)
