"""The chain that pulled something in."""

import pytest

from budget.errors import BudgetError
from budget.footprint.why import trace
from budget.records.why import Hop
from tests.linkmap.samples import ARMLINK, IAR
from tests.maps import FLASH, gnu_map, image_of, section

CONV, PRINTF = "libtflm.a(conv.o)", "libc.a(printf.o)"
CODE = section(
    ".text",
    FLASH,
    (".text.main", 8, "obj/main.o"),
    (".text._ZN6tflite16Register_CONV_2DEv", 40, CONV),
    (".text", 32, PRINTF, "printf"),
)
# unused.o was the first to ask for printf, and was then discarded.
MEMBERS = f"""Archive member included to satisfy reference by file (symbol)

{CONV:30}obj/main.o (tflite::Register_CONV_2D())
{PRINTF:30}obj/unused.o (printf)
"""
CROSS_REFERENCES = f"""
Cross Reference Table

{"Symbol":50}File
{"printf":50}{PRINTF}
{"":50}obj/unused.o
{"":50}{CONV}
"""
TO_CONV = Hop("main.o", "tflite::Register_CONV_2D()", CONV)


@pytest.fixture
def image(tmp_path):
    return image_of(tmp_path, gnu_map(CODE, head=MEMBERS, tail=CROSS_REFERENCES))


@pytest.mark.parametrize(
    ("name", "kind"), [("printf", "symbol"), ("printf.o", "object"), ("libc.a", "object")]
)
def test_the_chain_runs_through_code_that_was_kept(image, name, kind):
    explanation = trace(image, name)
    (chain,) = explanation.chains
    assert (explanation.kind, chain.size, chain.users) == (kind, 32, (CONV,))
    assert chain.steps == (TO_CONV, Hop(CONV, "printf", PRINTF))


@pytest.mark.parametrize("name", ["CONV_2D", "conv_2d", "Register_CONV_2D", "tflite::Register_CONV_2D"])
def test_ops(image, name):
    assert trace(image, name).chains[0].steps == (TO_CONV,)


def test_without_cross_references_the_first_reference_is_shown_with_a_note(tmp_path):
    explanation = trace(image_of(tmp_path, gnu_map(CODE, head=MEMBERS)), "printf")
    assert explanation.chains[0].steps == (Hop("unused.o", "printf", PRINTF),)
    assert "--cref" in explanation.notes[0]


def test_an_object_that_was_named_on_the_command_line_has_no_chain(image):
    assert trace(image, "main.o").chains[0].steps == ()


def test_armlink(tmp_path):
    (chain,) = trace(image_of(tmp_path, ARMLINK), "printf").chains
    assert [step.user for step in chain.steps] == ["main.o", "conv.o"]


def test_refusals(image, tmp_path):
    with pytest.raises(BudgetError, match="Did you mean 'printf'"):
        trace(image, "prinft")
    with pytest.raises(BudgetError, match="does not list who refers to what"):
        trace(image_of(tmp_path, IAR), "printf")
