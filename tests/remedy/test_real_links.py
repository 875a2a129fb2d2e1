"""Remedies for the example firmware, pasted and linked with the user's library.

If that logs, name a library without error strings in TFLM_RELEASE_LIB, and remedies may switch to it.
"""

import functools
import json
import os
import random
from pathlib import Path

import pytest

from budget import api
from budget.tflm.tree import TflmTree
from budget.workflows.outputs import EVERY_KIND
from tests.libraries import tool
from tests.remedy.pasting import assert_kept, kinds, merged, written
from tests.support import ROOT, corpus_model, library_kernels, needs_corpus, needs_cross_compiler, needs_tflm

pytestmark = [needs_tflm, needs_cross_compiler, needs_corpus]

EXAMPLE = ROOT / "examples" / "kws"
FLAGS = ["-Os", "-ffunction-sections", "-fdata-sections"]
CXX = ["-std=c++17", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics"]
LINK = ["-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections"]
# More for the application to do, with parts of the C library that TFLM uses too.
PRINTS = 'char line[20]; sink = snprintf(line, sizeof line, "%d", int(sink));'
COMPUTES = "sink = expf(sink) + floor(sink * 1.1) / round(sink + 0.3);"
MORE = '#include <cmath>\n#include <cstdio>\nvolatile float sink;\nextern "C" void More() { BODY }\n'
# A model, a board, what its settings say to begin with, and whether they name the library, for baking.
STARTS = [
    ("mlperf_kws_int8", "stm32f411", {}, True),
    ("mlperf_vww_int8", "nrf52840", {}, False),
    ("mlperf_ic_int8", "stm32f446", {"specialise": "off"}, False),
    ("mlperf_ad_int8", "stm32l4r5", {"models": {"kws": {"arena": {"size": "16K"}}}}, True),
    ("tflm_micro_speech_quantized", "nrf52832", {"specialise": "off"}, True),
    ("armkws_ds_cnn_s_quantized", "samd51", {"models": {"kws": {"shrink": True}}}, False),
    ("mww_v2_vad", "stm32f401", {}, False),
    ("arduino_magic_wand", "apollo3", {"specialise": "shapes"}, False),
    ("mlperf_kws_int8", "stm32f407", {"application": PRINTS}, True),
    ("tflm_hello_world_int8", "stm32l476", {"application": PRINTS + COMPUTES, "specialise": "off"}, False),
    ("tflm_keyword_scrambled", "stm32f401", {"application": COMPUTES}, True),
]
SEEDS = range(5 * len(STARTS))
FIGURES = [("total", "flash"), ("total", "sram"), ("arena", "sram"), ("model", "flash")]


@functools.cache
def library(*, logs):
    named = [Path(os.environ[name]) for name in ("TFLM_LIB", "TFLM_RELEASE_LIB") if os.environ.get(name)]
    return next((each for each in named if (b"_Z11MicroPrintf" in each.read_bytes()) == logs), None)


def first_settings(start):
    name, board, more, bakes = start
    settings = {
        "board": board,
        "kernels": library_kernels(),
        "logging": "on" if library(logs=True) else "off",
    }
    settings["models"] = {"kws": {"path": str(corpus_model(name))}}
    if bakes:
        settings["tflm"] = {"path": os.environ["TFLM"], "library": os.environ["TFLM_LIB"]}
    return merged(settings, more)


def smallest_settings(start):
    """Every saving at once, chosen without the remedy's help."""
    settings = first_settings(start)
    model = {"shrink": {"overlap": True}, "bake": start[3]}
    settings = merged(settings, {"specialise": "on" if start[3] else "shapes", "models": {"kws": model}})
    settings["models"]["kws"]["arena"] = {"margin": 0}
    return settings if start[3] or not library(logs=False) else merged(settings, {"logging": "off"})


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """A function that links the example with some settings, unless it has, and checks it against limits."""

    @functools.cache
    def precompiled(*flags):
        header = tmp_path_factory.mktemp("headers") / "tflm.h"
        names = ("micro_interpreter", "micro_mutable_op_resolver")
        header.write_text("".join(f'#include "tensorflow/lite/micro/{name}.h"\n' for name in names))
        tool("g++", *flags, *CXX, "-x", "c++-header", header, cwd=header.parent)
        return header

    @functools.cache
    def linked(text):
        folder = tmp_path_factory.mktemp("link")
        settings = json.loads(text)
        (folder / "more.cc").write_text(MORE.replace("BODY", settings.pop("application", "")))
        link(folder, written(folder, settings), precompiled)
        return folder

    def checked(settings, limits=None):
        if "tflm" in settings and settings["logging"] == "off":
            settings = merged(settings, {"tflm": {"library": str(library(logs=False))}})
        folder = linked(json.dumps(settings, sort_keys=True))
        settings = {key: value for key, value in settings.items() if key != "application"}
        config = written(folder, {**settings, "limits": limits or {}})
        return api.check(config, folder / "app.map", folder / "app.elf", keeps_run=True, in_build=True)

    return checked


def link(folder, config, precompiled):
    api.generate(config, folder, kinds=EVERY_KIND)
    flash, sram = (config.board.bank(memory) for memory in ("flash", "sram"))
    banks = (f"{bank.name} : ORIGIN = {bank.origin}, LENGTH = {bank.length}" for bank in (flash, sram))
    script = (EXAMPLE / "memory.ld.in").read_text().replace("@BANKS@", "\n".join(banks))
    script = script.replace("@FLASH@", flash.name).replace("@SRAM@", sram.name)
    (folder / "app.ld").write_text(script + (EXAMPLE / "sections.ld").read_text())
    includes = TflmTree.open(os.environ["TFLM"]).include_dirs
    flags = [*config.core.flags, *FLAGS, *(f"-I{each}" for each in includes)]
    flags += (f"-D{macro}" for macro in config.target.defines(config.logging))
    sources = [*EXAMPLE.glob("*.cc"), *folder.glob("*.cc")]
    options = [*LINK, "-Tapp.ld", "-Wl,-Map=app.map,-u,More", *(f"@{each}" for each in folder.glob("*.rsp"))]
    objects = ["startup.o", *(f"{each.stem}.o" for each in sources), library(logs=config.logging)]
    tool("gcc", *flags, "-c", EXAMPLE / "startup.c", cwd=folder)
    tool("g++", *flags, *CXX, "-I.", "-include", precompiled(*flags), "-c", *EXAMPLE.glob("*.cc"), cwd=folder)
    tool("g++", *flags, *CXX, "-c", *folder.glob("*.cc"), cwd=folder)
    tool("g++", *config.core.flags, *options, *objects, "-o", "app.elf", cwd=folder)


def figures(check, settings):
    report = check(
        settings, {"total": {"flash": "8M", "sram": "8M"}, "arena": {"sram": "8M"}, "model": {"flash": "8M"}}
    )
    assert report.ok, report.failures
    return {(each.name, each.memory): each.used for each in report.limits}


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{STARTS[seed % len(STARTS)][0]}-{seed}")
def test_a_pasted_remedy_links_and_passes(check, seed):
    start, rng = STARTS[seed % len(STARTS)], random.Random(seed)
    settings = first_settings(start)
    most, least = figures(check, settings), figures(check, smallest_settings(start))
    reducible = [key for key in FIGURES if most[key] - least[key] > 256]
    limits = {}
    for name, memory in rng.sample(reducible, min(len(reducible), rng.choice((1, 2)))):
        spare = most[name, memory] - least[name, memory]
        limits = merged(limits, {name: {memory: least[name, memory] + int(spare * rng.uniform(0.05, 0.95))}})
    before = check(settings, limits)
    remedy = before.remedy
    assert not before.ok and remedy.is_enough, remedy
    if "logging" in kinds(remedy) and not library(logs=False):
        pytest.skip("its remedy needs TFLM_RELEASE_LIB")
    after = check(merged(settings, remedy.settings), limits)
    assert_kept(remedy, after, within=0.03)
    assert before.need.flash + remedy.flash == pytest.approx(after.need.flash, rel=0.03)
    assert before.need.sram + remedy.sram == pytest.approx(after.need.sram, rel=0.03)


@pytest.mark.parametrize("start", STARTS, ids=lambda start: start[0])
def test_limits_that_cannot_be_met(check, start):
    least = figures(check, smallest_settings(start))["total", "sram"]
    remedy = check(first_settings(start), {"total": {"sram": least * 9 // 10}}).remedy
    (promise,) = remedy.limits
    assert not remedy.is_enough and promise.largest
    assert promise.after == pytest.approx(least, rel=0.03)


@pytest.mark.parametrize("start", STARTS[:2], ids=lambda start: start[0])
def test_the_change_in_instructions(check, start):
    settings, limits = first_settings(start), {"instructions": 10**9}
    settings.pop("tflm", None)
    arena = figures(check, settings)["arena", "sram"]
    before = check(
        settings, {**limits, "arena": {"sram": arena * 11 // 20 if "vww" in start[0] else arena * 3 // 4}}
    )
    after = check(merged(settings, before.remedy.settings), limits)
    old, new = (report.models[0].measurement.inference.instructions for report in (before, after))
    assert abs(new / old - 1) > 0.05 and old * (1 + before.remedy.time) == pytest.approx(new, rel=0.03)
