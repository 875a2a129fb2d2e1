"""Lines of progress from work that takes long, for whichever front wants to show them."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_SECONDS_BETWEEN = 3.0

_listener: ContextVar[Callable[[str, bool], None] | None] = ContextVar("listener", default=None)


def say(text: str, *, at_once: bool = False) -> None:
    """Offer a line of progress, which is dropped outside `shown` or too soon after the last.

    `at_once` skips the wait. It is for the start of a long step that will say no more.
    """
    if listener := _listener.get():
        listener(text, at_once)


def to_stderr(text: str) -> None:
    """Print a line of progress on standard error, after the program's name."""
    print(f"budget: {text}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def shown(show: Callable[[str], None], seconds: float = _SECONDS_BETWEEN) -> Iterator[None]:
    """Pass a line to `show` at most every few seconds, so that quick work stays silent."""
    last = time.monotonic()

    def listener(text: str, at_once: bool) -> None:
        nonlocal last
        if at_once or time.monotonic() - last >= seconds:
            last = time.monotonic()
            show(text)

    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
