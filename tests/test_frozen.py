"""`frozen` against the standard library's frozen dataclass."""

import copy
import pickle
from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace

import pytest

from budget.frozen import frozen


@frozen
class Quick:
    name: str
    size: int = 0
    line: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True)
class Usual:
    name: str
    size: int = 0
    line: int = field(default=0, compare=False, repr=False)


@pytest.mark.parametrize("kind", [Quick, Usual])
def test_both_behave_alike(kind):
    it = kind("a", line=3)
    assert it == kind("a") == copy.deepcopy(it) == pickle.loads(pickle.dumps(it)) != replace(it, size=1)
    assert it != ("a", 0) and hash(it) == hash(("a", 0))
    assert repr(it) == f"{kind.__name__}(name='a', size=0)"
    assert asdict(it) == vars(it) == {"name": "a", "size": 0, "line": 3}
    for change in (
        lambda: setattr(it, "size", 1),
        lambda: setattr(it, "new", 1),
        lambda: delattr(it, "name"),
    ):
        with pytest.raises(FrozenInstanceError):
            change()

    @dataclass(frozen=True)
    class Larger(kind):
        more: int = 1

    assert asdict(Larger("b", 2, more=5)) == {"name": "b", "size": 2, "line": 0, "more": 5}
