"""The C library's code that only TFLM needs, against a link without TFLM."""

import pytest

from budget.advice.c_library import only_for_tflm
from budget.config import load_config
from budget.firmware.load import load_firmware
from tests.libraries import SOURCES, build_library, link, uses
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

DECLARATIONS = "#include <stdio.h>\n#include <math.h>\n"
LOG = """} extern "C" int printf(const char*, ...);
void MicroPrintf(const char* text, ...) { printf(text, 1); } namespace {"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"), sources={**SOURCES, "micro_log": LOG})


def linked(folder, body, *libraries):
    folder.mkdir()
    return load_firmware(load_config(None), link(folder, body, *libraries, declarations=DECLARATIONS)).link


def files(pieces):
    return {piece.object for piece in pieces if piece.archive and "tensorflow" not in piece.archive}


@pytest.mark.parametrize(
    "own",
    ["", "sink = expf(sink);", 'char line[9]; sink = snprintf(line, 9, "%d", sink);', 'puts("Hello");'],
)
def test_it_is_what_a_link_without_tflm_lacks(tmp_path, library, own):
    own += "sink = strcmp((char*)sink, (char*)sink + 1);"
    whole, alone = linked(tmp_path / "a", uses("SOFTMAX") + own, library), linked(tmp_path / "b", own)
    gone = files(whole.image.pieces()) - files(alone.image.pieces())
    real = sum(piece.size for piece in whole.image.pieces() if piece.object in gone)
    going = only_for_tflm(whole)
    assert real > 500 and files(going) <= gone
    assert sum(piece.size for piece in going) == pytest.approx(real, abs=128)


def test_a_log_that_stays_keeps_its_printf(tmp_path, library):
    whole = linked(tmp_path / "a", uses("SOFTMAX"), library)
    every, rest = (files(only_for_tflm(whole, staying)) for staying in ([], ["logging"]))
    assert [any("printf" in name for name in each) for each in (every, rest)] == [True, False]
    assert any("exp" in name for name in rest)


def test_a_map_alone_does_not_show_it(tmp_path, library):
    assert only_for_tflm(linked(tmp_path / "a", uses("SOFTMAX"), library)._replace(program=None)) is None
