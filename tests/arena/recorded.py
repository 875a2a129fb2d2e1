"""recorded.csv: head/tail/minimum from real libraries, by case and build. An empty cell repeats the last."""

import csv
from itertools import accumulate, pairwise
from pathlib import Path

from tests.arena.real import BUILDS

FILE = Path(__file__).with_name("recorded.csv")
MISSING = "not recorded"


def read():
    with FILE.open(newline="") as stream:
        rows = {row["case"]: [row[build] for build in BUILDS] for row in csv.DictReader(stream)}
    filled = {case: accumulate(cells, lambda last, cell: cell or last) for case, cells in rows.items()}
    return {case: dict(zip(BUILDS, cells, strict=True)) for case, cells in filled.items()}


def write(rows):
    lines = [["case", *BUILDS]]
    for case, row in rows.items():
        lines.append([case, *("" if cell == last else cell for last, cell in pairwise(["", *row.values()]))])
    FILE.write_text("".join(f"{','.join(line)}\n" for line in lines))
