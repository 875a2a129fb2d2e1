"""Read a .tflite file, or a model in C source."""

from pathlib import Path

from msgspec.structs import replace

from budget.errors import BudgetError
from budget.files import MIB, decode_text, read_bytes
from budget.model.carray import extract_model
from budget.model.foreign import is_tflite, refuse_foreign
from budget.model.graph import Graph
from budget.model.memo import Memo

MAX_MODEL_BYTES = 256 * MIB
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino")

_arrays, _graphs = Memo[bytes](), Memo[Graph]()


def read_model(path: Path | str, array: str | None = None, *, takes_outside: bool = False) -> Graph:
    """Read a .tflite file, or a model in C source. `array` chooses among several in one source file.

    Weights that lie outside the FlatBuffer are refused, unless the caller `takes_outside` ones to shrink.
    """
    data = read_bytes(Path(path), "model", MAX_MODEL_BYTES)
    if Path(path).suffix.lower() in SOURCE_SUFFIXES and not is_tflite(data):
        refuse_foreign(data, str(path))
        text = data
        data = _arrays.get((text, array), lambda: extract_model(decode_text(text), str(path), array))
    return parse_model(data, str(path), takes_outside=takes_outside)


def parse_model(data: bytes, source: str, *, takes_outside: bool = False, is_in_use: bool = False) -> Graph:
    """Read a model from memory. `source` names it in messages."""
    if not is_tflite(data):
        refuse_foreign(data, source)
        raise BudgetError(
            "this is not a TensorFlow Lite model (no 'TFL3' identifier)",
            file=source,
            place="byte 4",
            fix="Pass a .tflite file, or a .c, .cc, .cpp or .h file with its array.",
        )
    # The tflite package loads numpy, which callers that only need the types should not pay for.
    from budget.model.flatbuffer import decode

    graph = _graphs.get(
        (data, takes_outside, is_in_use),
        lambda: decode(data, source, takes_outside=takes_outside, is_in_use=is_in_use),
    )
    return graph if graph.source == source else replace(graph, source=source)
