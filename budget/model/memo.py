"""The latest results of some slow work on models, so that the steps of one build do it only once."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Result = TypeVar("_Result")
_KEPT = 16  # more than the models of one firmware


class Memo(Generic[_Result]):
    """Results by their keys. Unlike with functools.cache, a thread waits for one that is being computed."""

    def __init__(self) -> None:
        self._results: dict[Hashable, _Result] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """Return the result for a key, which has to hold everything that `compute` depends on."""
        with self._lock:
            result = self._results.pop(key) if key in self._results else compute()
            self._results[key] = result
            if len(self._results) > _KEPT:
                del self._results[next(iter(self._results))]
            return result
