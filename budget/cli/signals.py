"""Turn a signal that ends the command into an exception, so that the command tidies up on its way out."""

import contextlib
import signal
import sys
from collections.abc import Iterator

# Windows has no SIGHUP, and only Windows has SIGBREAK.
_ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_SECONDS_TO_REPEAT = 0.002


class Stopped(KeyboardInterrupt):
    """The command was told to end. `status` is the exit status that a shell gives for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self.status = number, 128 + number


@contextlib.contextmanager
def as_exceptions() -> Iterator[None]:
    """Raise Stopped at the first signal. Later ones are ignored, since they would cut the tidying short."""
    is_stopping, usual_hook = False, sys.unraisablehook

    def stop(number: int, _frame: object) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise Stopped(number)

    def repeat(number: int) -> None:
        nonlocal is_stopping
        is_stopping = False
        signal.raise_signal(number)

    def recover(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops what is raised as the emulator enters a callback, so that signal is sent again.
        if isinstance(lost.exc_value, Stopped):
            from threading import Timer

            Timer(_SECONDS_TO_REPEAT, repeat, [lost.exc_value.number]).start()
        else:
            usual_hook(lost)

    heeded = [each for each in _ENDING if signal.getsignal(each) != signal.SIG_IGN]  # nohup ignores SIGHUP
    usual = {each: signal.signal(each, stop) for each in heeded}
    sys.unraisablehook = recover
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for each, handler in usual.items():
            signal.signal(each, handler)
