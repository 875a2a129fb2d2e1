"""Record one real library's arena figures for every case of tests/op_models.py.

TFLM and TFLM_LIB name the tree and the library. TFLM_BUILD names any build but the two defaults.
"""

import argparse
import os
import tempfile
from bisect import bisect_left
from pathlib import Path

from budget.model.graph import Graph
from budget.target import ALIGNMENT, round_up
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from tests.arena import recorded
from tests.arena.real import BUILDS, FAILING, Tracer, library_target
from tests.op_models import CASES

_ROOMY = 2**20


def figures(tracer: Tracer, graph: Graph) -> str:
    """Head, tail and minimum. All three are the library's own."""
    variables = prepare(graph, Runtime(tracer.target)).resource_variables

    def run(size: int) -> dict[str, list[int]]:
        return tracer.run(graph, size, variables, invoke=False)[0]

    trace = run(_ROOMY)
    (used,), (tail,) = trace["exact_used"], trace["tail"]
    # Below a peak in Prepare, TFLM may report success although its tail has overwritten temporaries.
    sizes = range(round_up(max([used, *trace["peak"]])), _ROOMY, ALIGNMENT)
    index = (
        0
        if run(sizes[0])["exact_used"]
        else bisect_left(sizes, True, key=lambda n: bool(run(n)["exact_used"]))
    )
    return f"{used - tail}/{tail}/{sizes[index]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.record_arena", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="(default: all)")
    names = parser.parse_args().cases or list(CASES)
    if not (os.environ.get("TFLM") and os.environ.get("TFLM_LIB")):
        parser.error("set TFLM and TFLM_LIB")
    if unknown := set(names) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    target, rows = library_target(), recorded.read()
    build = next(name for name, its in BUILDS.items() if its == target)
    with tempfile.TemporaryDirectory() as folder:
        tracer = Tracer(target, Path(folder))
        for name in (name for name in names if (build, name) not in FAILING):
            row = rows.setdefault(name, dict.fromkeys(BUILDS, recorded.MISSING))
            row[build] = figures(tracer, CASES[name]().graph())
    recorded.write(rows)


if __name__ == "__main__":
    main()
