"""Whether a link holds the shrunk model that its arena was computed for."""

from collections.abc import Iterator, Sequence

from budget.api.models import SizedModel
from budget.errors import printable
from budget.footprint.result import Buffer
from budget.target import ALIGNMENT
from budget.units import format_bytes


def not_shrunk(model: SizedModel, arrays: Sequence[Buffer]) -> Iterator[str]:
    """The original would not fit the shrunk model's arena."""
    if not model.settings.shrink:
        return
    size = len(model.graph.data)
    own = [array for array in arrays if array.model == model.name]
    own = own or [array for array in arrays if array.model is None]
    # A map may count the padding after an array with it.
    if own and not any(0 <= array.size - size < ALIGNMENT for array in own):
        array = own[0]
        fix = f"Link the generated {model.name}::kModelData, or turn 'shrink' off."
        if array.guessed:
            fix += " If that is not its array, name the right one with 'symbols: {model: NAME}'."
        yield (
            f"{model.name}: the arena is computed for the shrunk model of {format_bytes(size)}, but the "
            f"linked array '{printable(array.symbol)}' has {format_bytes(array.size)}. {fix}"
        )
