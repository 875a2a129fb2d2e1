"""Turn a signal that ends the command into an exception, so that the command tidies up on its way out."""

import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType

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

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal is_stopping
        while frame and frame.f_code is not recover.__code__:  # where it would be dropped for good
            frame = frame.f_back
        if not (is_stopping or frame):
            is_stopping = True
            raise Stopped(number)

    def recover(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops what is raised as the emulator enters a callback, so that signal is sent again.
        nonlocal is_stopping
        if isinstance(lost.exc_value, Stopped):
            from threading import Thread

            is_stopping = False
            Thread(target=repeat, args=[lost.exc_value.number], daemon=True).start()
        else:
            usual_hook(lost)

    def repeat(number: int) -> None:
        while not is_stopping:
            signal.raise_signal(number)
            time.sleep(_SECONDS_TO_REPEAT)

    heeded = [each for each in _ENDING if signal.getsignal(each) != signal.SIG_IGN]  # nohup ignores SIGHUP
    usual = {each: signal.signal(each, stop) for each in heeded}
    sys.unraisablehook = recover
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for each, handler in usual.items():
            signal.signal(each, handler)
