"""Baking on the real Cortex-M4F library that TFLM_LIB names. Every bake runs its self-check."""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from tests.op_models import CASES, random_graph
from tests.shrink.networks import random_network
from tests.support import EXAMPLE_MODEL, library_kernels, needs_tflm

pytestmark = needs_tflm


def arenas(path, **flags):
    """The model's minimum arena on the interpreter, and baked."""
    tflm = {"tflm": Path(os.environ["TFLM"]), "tflm_lib": Path(os.environ["TFLM_LIB"])}
    config = load_config(None, Overrides(models=(path,), kernels=library_kernels(), **tflm, **flags))
    baked = api.arena(replace(config, models=(replace(config.models[0], bake=True),)))
    assert not [note for note in baked.notes if "own layout" in note]
    return [report.models[0].arena.minimum for report in (api.arena(config), baked)]


def test_the_example_needs_half_its_arena():
    interpreted, baked = arenas(EXAMPLE_MODEL, overlap=True)
    assert baked < 0.6 * interpreted


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [random_graph, random_network])
def test_random_graphs(tmp_path, make, seed):
    interpreted, baked = arenas(make(seed).save(tmp_path / "m.tflite"), overlap=True)
    assert baked < interpreted


@pytest.mark.parametrize("word", ["lstm", "svdf", "resource_variables", "loop"])
def test_models_with_state_or_subgraphs(tmp_path, word):
    name = next(name for name in CASES if word in name)
    interpreted, baked = arenas(CASES[name]().save(tmp_path / "m.tflite"))
    assert baked < interpreted
