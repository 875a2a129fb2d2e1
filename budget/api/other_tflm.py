"""The warning that a computed arena describes another TFLM than the user's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from budget.config import Config
from budget.errors import BudgetError, listed
from budget.tflm.tree import TflmTree

if TYPE_CHECKING:
    from budget.api.models import SizedModel

_SHOWN = 3


def version_notes(models: Sequence[SizedModel], config: Config) -> Iterator[str]:
    if not config.tflm or all(model.measurement for model in models):
        return
    try:
        lacking = TflmTree.open(config.tflm).lacks()
    except BudgetError:
        return  # a map can be checked where the tree is not at hand
    if lacking:
        yield (
            "The computed arena describes another version of TFLM. Yours is older: it lacks "
            f"{listed(lacking, _SHOWN)}, and may need more memory or less. "
            "'budget measure' finds the minimum on your own library."
        )
