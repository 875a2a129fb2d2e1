"""budget.schema.json and the loader accept the same files."""

import copy
import json
import re

import jsonschema
import pytest
import yaml

from budget.config import load_config
from budget.config.catalogue import CATALOGUE
from budget.config.entry import Entry
from budget.config.settings import COMPONENTS, RUN_LIMITS, TOTAL
from budget.cores import CORES
from budget.errors import BudgetError
from budget.records.kinds import ACCEPTABLE
from budget.records.link import PARTS
from budget.target import KERNEL_SETS
from tests.support import ROOT

SCHEMA = json.loads((ROOT / "budget" / "config" / "budget.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)

EVERY_KEY = yaml.safe_load("""
version: 1
board: stm32f411
kernels: cmsis-nn
logging: off
specialise: on
strict: on
warn: 90%
run: on
accept: [tflm-build]
tflm: {path: t, optimize: size, static_memory: on, short_enums: on,
       simd: mve, cmsis_nn_for: size, compiler: gcc, library: l.a, esp_nn: 1.1.2}
measure: {cxx: g++, sources: [k.cc], include: i, flags: [-O2], max_instructions: 2G, results: m.json}
models:
  a: {path: a.tflite, section: .x, arena: {margin: 10%, section: .y, region: RAM}, stack: 2K,
      symbols: {model: m, arena: n}}
  b: {path: b.tflite, arena: {size: 24K, source: measured, variables: separate},
      inputs: [i.bin], shrink: {overlap: true}}
  c: c.tflite
  d: d.tflite
  e: {path: e.tflite, reserve_ops: [MUL], linked: false, symbols: {persistent: p, non_persistent: q},
      arena: {split: on, persistent: {size: 1K, section: .p, region: RAM}, non_persistent: {size: 2K}}}
groups:
  g: {models: [c, d], share: [resolver, arena], arena: {margin: 5%, section: .z, region: RAM},
      symbols: {arena: o}, loaded: one-at-a-time}
ops: {MINE: {registration: f, header: f.h, persistent: 8, scratch: [1K, 2], accept: [types]}}
components: {radio: {objects: a.o, archives: [b.a], symbols: c}}
limits: {total: {flash: 1.5M, sram: 40 %}, regions: {RAM: 90%}, stack: 2K, instructions: 9.5M, time: 100 ms}
growth: {total: {flash: 2K}, regions: {RAM: 5%}, stack: 64, time: 2 ms, instructions: 5%}
boards:
  mine:
    base: rp2040
    title: Mine
    core: cortex-m7
    clock: 100 MHz
    flash: {origin: 0x8000, length: 1M}
    sram: 64K
    banks: {CCM: {memory: sram, origin: 0x10000000, length: 64K}}
    kernels: reference
    logging: on
    tflm: {simd: dsp}
    measure: {flags: -O2}
    limits: {kernels: {flash: none}}
    variants: {debug: {run: off}}
variants: {debug: {logging: on, limits: {total: {flash: 2M}}}}
""")


@pytest.fixture
def loads(tmp_path):
    def loads(document):
        path = tmp_path / "budget.yaml"
        path.write_text(json.dumps(document))
        try:
            return bool(load_config(path))
        except BudgetError:
            return False

    return loads


def places(value, keys=()):
    for key, item in value.items():
        yield (*keys, key)
        if isinstance(item, dict):
            yield from places(item, (*keys, key))


def with_value(keys, value):
    """The part of EVERY_KEY that holds `keys`, with another value there."""
    sections = ("models", "groups") if keys[0] == "groups" else keys[:1]
    document = parent = copy.deepcopy({key: EVERY_KEY[key] for key in sections})
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    return document


def key_sets(schema):
    if isinstance(schema, dict):
        if schema.get("additionalProperties") is False:
            yield frozenset(schema["properties"])
        schema = list(schema.values())
    if isinstance(schema, list):
        for item in schema:
            yield from key_sets(item)


def test_the_schema_is_valid():
    VALIDATOR.check_schema(SCHEMA)


def test_both_know_the_same_keys(loads, monkeypatch):
    asked = set()
    fields = Entry.fields
    monkeypatch.setattr(
        Entry, "fields", lambda self, *known: asked.add(frozenset(known)) or fields(self, *known)
    )
    VALIDATOR.validate(EVERY_KEY)
    assert loads(EVERY_KEY)
    assert asked == set(key_sets(SCHEMA))


def test_both_know_the_same_names():
    definitions = SCHEMA["$defs"]
    assert definitions["board"]["anyOf"][0]["enum"] == [board.name for board in CATALOGUE]
    assert set(definitions["unverified"]["enum"]) == set(ACCEPTABLE)
    assert definitions["core"]["enum"] == list(CORES)
    assert definitions["kernels"]["enum"] == list(KERNEL_SETS)
    assert list(definitions["limits"]["properties"]) == [
        TOTAL,
        "tflm",
        *COMPONENTS,
        *RUN_LIMITS,
        "regions",
        *PARTS,
    ]


@pytest.mark.parametrize("value", ["nonsense", "12 kB", "5 %", ["4K"], {"unknown": "?"}], ids=str)
def test_both_judge_a_changed_value_alike(loads, value):
    # Whether a board's name is known depends on the rest of the file, which a schema cannot see.
    changed = {
        keys: with_value(keys, value) for keys in places(EVERY_KEY) if keys[-1] not in ("board", "base")
    }
    assert [keys for keys, doc in changed.items() if loads(doc) != VALIDATOR.is_valid(doc)] == []


def test_the_documented_files_satisfy_both(loads):
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.name != "ci.md"]
    texts = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(texts) > 9
    for text in ((ROOT / "budget.yaml").read_text(), *texts):
        settings = {"models": {"wake": "wake.tflite", "kws": "kws.tflite"}} | yaml.safe_load(text)
        VALIDATOR.validate(settings)
        assert loads(settings), text
