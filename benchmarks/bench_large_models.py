"""Models far larger than the usual: one that is a long C array, and one with very many nodes."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.timing import Command, Figure, program, run, side_by_side, time_ratio
from tests.graphs import Model
from tests.shrink.networks import Network

_NODES = 5000
_SPELLINGS: dict[str, Callable[[int], str]] = {"xxd": "0x{:02x}, ".format, "TFLM's script": "{:#x},".format}


def measure(scratch: Path) -> Iterator[Figure]:
    budget, model = program("budget"), _heavy().save(scratch / "heavy.tflite")
    for tool, spell in _SPELLINGS.items():
        array = _as_array(model, spell)
        ours, theirs = (Command([budget, "arena", file], scratch) for file in (array, model))
        name = f"budget arena, a C array from {tool} / its .tflite"
        yield time_ratio(name, *side_by_side(ours, theirs, rounds=7), most=2.5)
    model = _long().save(scratch / "long.tflite")
    words = "shrink", "--overlap", "--kernels", "cmsis-nn", "--out", "small.tflite"
    cost = run(Command([budget, *words, model], scratch))
    yield Figure(
        "budget shrink --overlap, 5,000 nodes", cost.seconds, 15, " s", f"CPU {cost.cpu_seconds:.1f} s"
    )


def _heavy() -> Model:
    """One dense layer with 4 MB of weights."""
    model = Network()
    model.finish(model.dense(model.start(1, 2000), 2000))
    return model


def _long() -> Model:
    """Convolutions, of which every second is a 1x1 that the planner may reroute."""
    model = Network()
    tensor = model.start(1, 16, 16, 8)
    for number in range(_NODES):
        tensor = model.conv(tensor, 8, size=(1, 1) if number % 2 else (3, 3))
    model.finish(tensor)
    return model


def _as_array(model: Path, spell: Callable[[int], str]) -> Path:
    data, spelt = model.read_bytes(), list(map(spell, range(256)))
    lines = ("".join(map(spelt.__getitem__, data[at : at + 12])) for at in range(0, len(data), 12))
    array = model.with_suffix(".cc")
    array.write_text("const unsigned char model[] = {\n  " + "\n  ".join(lines) + "\n};\n")
    return array
