"""A model file as a frozen Graph."""

from pathlib import Path

from budget.files import MIB, read_bytes
from budget.model.foreign import refuse_foreign
from budget.model.graph import Graph, Node, Subgraph, Tensor

__all__ = ["MAX_MODEL_BYTES", "Graph", "Node", "Subgraph", "Tensor", "parse_model", "read_model"]

MAX_MODEL_BYTES = 256 * MIB


def read_model(path: Path | str) -> Graph:
    """Read a .tflite file."""
    return parse_model(read_bytes(Path(path), "model", MAX_MODEL_BYTES), str(path))


def parse_model(data: bytes, source: str) -> Graph:
    """Read a model from memory. `source` names it in messages."""
    refuse_foreign(data, source)
    # The tflite package loads numpy, which callers that only need the types should not pay for.
    from budget.model.flatbuffer import decode

    return decode(data, source)
