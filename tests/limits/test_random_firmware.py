"""The verdict on random firmwares is right to the byte. RANDOM_FIRMWARES=300 tries more for each linker."""

import json
import os

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.report.formats.json import to_json
from tests.limits.random_firmware import GNU, LLD, random_firmwares
from tests.maps import needs_lld
from tests.projects import chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler
SEEDS = range(int(os.environ.get("RANDOM_FIRMWARES", "20")))


@pytest.fixture(scope="module")
def model():
    return chain("RELU", width=16).bytes()


def check(firmware, folder, baseline=None, **settings):
    settings["models"] = {"net": {"path": "net.tflite", "symbols": {"model": "net_data", "arena": "pool"}}}
    if firmware.has_board:
        banks = {b.name: {"memory": b.memory, "origin": b.origin, "length": b.length} for b in firmware.banks}
        settings |= {"board": "chip", "boards": {"chip": {"core": "cortex-m4f", "banks": banks}}}
    (folder / "budget.yaml").write_text(json.dumps(settings))
    config = load_config(folder / "budget.yaml", Overrides(baseline=baseline))
    return api.check(config, folder / "fw.map", folder / "fw.elf" if firmware.has_elf else None)


def percent(part, whole):
    """The percentage of `whole` that comes to `part` bytes and less than one more."""
    millionths = -(-part * 10**8 // whole)
    return f"{millionths // 10**6}.{millionths % 10**6:06}%"


def less(figures, short, wholes=None):
    """Limits that are `short` bytes below the figures: in bytes, or as percentages of `wholes`."""
    return {key: percent(n - short, wholes[key]) if wholes else n - short for key, n in figures.items()}


def assert_verdict(report, firmware, figures, short):
    """Each limit is `short` bytes below its figure. A figure's key is (is it growth, name, memory)."""
    found = {(v.growth, v.name, v.memory): (v.used, v.limit, v.ok) for v in report.limits}
    assert found == {key: (figure, figure - short, not short) for key, figure in figures.items()}, firmware
    assert_failures(report, firmware, broken=len(figures) if short else 0)


def assert_failures(report, firmware, broken):
    kinds = ["arena-misplaced"] * (firmware.arena == "flash") + ["limit"] * broken
    assert sorted(cause.kind for cause in report.causes or ()) == kinds, firmware
    assert report.ok == (not kinds), firmware


def assert_errs_on_the_safe_side(firmware, folder):
    need, doubt = firmware.need._asdict(), firmware.doubt._asdict()
    report = check(firmware, folder, limits={"total": {m: need[m] - 1 for m in need}})
    assert_failures(report, firmware, broken=2)
    report = check(firmware, folder, limits={"total": {m: need[m] + doubt[m] for m in need}})
    assert_failures(report, firmware, broken=0)


@pytest.mark.parametrize("linker", [GNU, pytest.param(LLD, marks=needs_lld)])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_is_right_at_the_boundary(tmp_path, model, linker, seed):
    old, new = random_firmwares(seed, linker, model)
    baseline, folder = tmp_path / "report.json", tmp_path / "new"
    linkers_figures = new.link(folder)
    if any(new.doubt):
        assert_errs_on_the_safe_side(new, folder)
        return
    old.link(tmp_path / "old")
    baseline.write_text(to_json(check(old, tmp_path / "old")))

    need, before = new.need._asdict(), old.need._asdict()
    growth = {memory: need[memory] - before[memory] for memory in need}
    totals = {(False, "total", m): need[m] for m in need} | {(True, "total", m): growth[m] for m in need}
    # The map of lld has no regions, and without a board nothing says how large the memories are.
    used = [region for region in new.regions if region != new.unused and linker == GNU]
    regions = {(False, r.name, r.memory): new.region_needs[r.name] for r in used}
    room = new.room._asdict() if linker == GNU or new.has_board else None

    for short in (0, 1):
        limits = {
            "total": less(need, short),
            "regions": less({r: n for (_, r, _), n in regions.items()}, short),
        }
        report = check(new, folder, baseline, limits=limits, growth={"total": less(growth, short)})
        assert_verdict(report, new, totals | regions, short)

        limits = {"total": less(need, short, room)}
        report = check(new, folder, baseline, limits=limits, growth={"total": less(growth, short, before)})
        assert_verdict(report, new, totals, short)

    if linker == GNU:
        assert {r.name: r.used for r in report.regions} == {n: u for n, u in linkers_figures.items() if u}, (
            new
        )
