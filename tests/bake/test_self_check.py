"""The self-check catches a baked model that is wrong, even where its outputs are right."""

import copy
import random

import pytest

from budget import api
from budget.bake import oven, self_check
from budget.bake.recording import HEAD, Pointer
from budget.bake.self_check import Mismatch, SelfCheck
from budget.bake.trial import Trial
from budget.errors import BudgetError
from tests.bake import toy
from tests.bake.test_baking import branches
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler


def bake(folder, model):
    config = toy.project(folder, {"net": (model, "bake: true")})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(oven, "kept", lambda key, make: make())
        api.arena(config)


class Baked:
    """All that the network's self-check was given, so that it can be run again on a changed link."""

    def __init__(self, folder):
        def note(*given, **more):
            self.given, self.more = given, more
            return SelfCheck(*given, **more)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(oven, "SelfCheck", note)
            bake(folder, toy.network())
        self.linked, _, self.image, *_ = self.given
        names = {"data": "_ZN5model10kModelDataE", "tables": "_ZN5model5baked7kTablesE"}
        self.areas = {area: self.linked.program.addresses[name] for area, name in names.items()}

    def address(self, piece):
        area, offset = self.image.places[piece]
        return self.areas[area] + offset

    def check(self, address=0, flipped=0):
        """Run the self-check with these bits of one byte of Flash flipped."""
        linked, segments = copy.copy(self.linked), []
        for segment in linked.program.segments:
            content = bytearray(segment.content)
            if 0 <= address - segment.address < len(content):
                content[address - segment.address] ^= flipped
            segments.append(segment._replace(content=bytes(content)))
        linked.program = linked.program._replace(segments=tuple(segments))
        SelfCheck(linked, *self.given[1:], **self.more).run(
            Trial(set(), set(), set(), 10**9, [], has_finished=True)
        )


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    return Baked(tmp_path_factory.mktemp("net"))


def test_the_link_as_it_is_passes_and_each_of_ten_multipliers_with_its_lowest_bit_flipped_fails(baked):
    baked.check()
    steps = [
        step for step in baked.image.steps.values() if step.routine and step.routine.takes("quant_params")
    ]
    arrays = [step.piece("quant_params").pointers[0].target for step in steps]
    assert len(arrays) == 5  # the last is the dense layer's, which a pass has made
    for piece in arrays:
        for channel in (0, len(piece.content) // 4 - 1):
            with pytest.raises(Mismatch):
                baked.check(baked.address(piece) + 4 * channel, 1)


def test_any_constant_that_a_routine_is_given_is_compared(baked):
    """The weights, the biases, the shifts that are stored as bytes, and the structures of the calls."""
    chance, pieces = random.Random(0), []
    for step in baked.image.steps.values():
        if step.routine and step.routine.takes("bias_data") and not step.recorded:
            pieces += map(step.piece, ("conv_params", "filter_dims"))
        if step.routine and step.routine.takes("bias_data"):
            pieces += map(step.piece, ("filter_data", "bias_data"))
        if "Widen" in step.function.target:
            pieces.append(step.arguments[1].target)
    assert len(pieces) >= 12
    for piece in pieces:
        with pytest.raises(Mismatch):
            baked.check(baked.address(piece) + chance.randrange(len(piece.content)), 1)


def test_a_wrong_pointer(baked):
    index, step = next((i, s) for i, s in baked.image.steps.items() if s.routine and s.node == (0, 1))
    assert step.argument("input_data").target == HEAD
    for name, words in (("bias_data", "bias_data of node 1"), ("input_data", "differs as node 2")):
        assert isinstance(step.argument(name), Pointer)
        with pytest.raises(Mismatch, match=words):
            baked.check(baked.areas["tables"] + 4 * (index + 2 + step.routine.position(name)), 4)


def test_a_missed_state(tmp_path, monkeypatch):
    def forgetful(*arguments, run_trial=oven.run_trial):
        trial = run_trial(*arguments)
        return trial._replace(written=trial.written - {max(trial.written)})

    monkeypatch.setattr(oven, "run_trial", forgetful)
    with pytest.raises(
        BudgetError, match=r"its self-check fails: node 0 \(TANH\) stops with a write to Flash"
    ):
        bake(tmp_path, toy.stateful())


def test_a_branch_that_only_the_trial_reached_is_compared(tmp_path, monkeypatch):
    """Fresh inputs are made to take only the other branch."""
    compared = []
    monkeypatch.setattr(self_check, "model_inputs", lambda graph, seed: (b"\0", bytes(32)))
    monkeypatch.setattr(SelfCheck, "_compare_arguments", lambda self, step, *_: compared.append(step.node))
    bake(tmp_path, branches())
    assert {(1, 0), (2, 0)} <= set(compared)
