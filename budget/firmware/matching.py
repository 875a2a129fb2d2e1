"""Which of a link's arrays is which model, and which is whose arena."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from budget.firmware.state import LoadedModel, SizedArena
from budget.footprint.result import LinkedArray

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_USUAL = r"\w|\d+|models?|data|tensor|arena|tflite|buf(fer)?|obj|cc|cpp|main|lib\w*|u?int|float|quant\w*"


def arrays_of_models(models: Sequence[LoadedModel], arrays: Sequence[LinkedArray]) -> dict[str, LinkedArray]:
    """Return each model's array, by the model's name.

    That is the one named for it, or with its bytes or its size, or else the only one left.
    """
    found = {array.model: array for array in arrays if array.model}
    free = [array for array in arrays if not array.model]
    for fits in (LoadedModel.is_in, lambda model, array: array.is_of_size(len(model.data))):
        for model in (model for model in models if model.name not in found):
            fitting = [array for array in free if fits(model, array)]
            # Two names may stand for one model file, and so for one array.
            if array := next((a for a in fitting if a not in found.values()), next(iter(fitting), None)):
                found[model.name] = array
    lacking = [model.name for model in models if model.name not in found]
    left = [array for array in free if array not in found.values()]
    return found | ({lacking[0]: left[0]} if len(lacking) == len(left) == 1 else {})


def with_arrays(
    arenas: Sequence[SizedArena], arrays: Sequence[LinkedArray], models: Mapping[str, LinkedArray]
) -> Iterator[SizedArena]:
    """Yield each arena with its array in the link.

    That is the one that is named for it, or is called like its models, or else the largest. Arenas that are
    left may take turns in one array, so each is held to the largest.
    """
    free = [array for array in arrays if array.model is None]
    clues = {arena.name: _clues(arena, models) for arena in arenas}
    # A word that two models share tells nothing.
    shared = {
        word for word, count in Counter(w for words in clues.values() for w in words).items() if count > 1
    }
    called = {
        name: [array for array in free if (words - shared) & _words(f"{array.symbol} {array.file}")]
        for name, words in clues.items()
    }
    left = [array for array in free if not any(array in own for own in called.values())] or free
    for arena in arenas:
        own = [array for array in arrays if array.model == arena.name] or called[arena.name] or left
        array = max(own, key=lambda array: array.size, default=None)
        is_pointer = bool(array and array.pointer_only)
        yield arena._replace(linked=None if is_pointer else array, on_heap=is_pointer)


def _clues(arena: SizedArena, models: Mapping[str, LinkedArray]) -> set[str]:
    arrays = (models[model.name].symbol for model in arena.members if model.name in models)
    return _words(" ".join((arena.name, *(model.name for model in arena.members), *arrays)))


def _words(text: str) -> set[str]:
    return {word for word in map(str.lower, re.findall(_WORD, text)) if not re.fullmatch(_USUAL, word)}
