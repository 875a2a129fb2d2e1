"""Running this package's functions as SCons actions."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from SCons.Action import Action
from SCons.Errors import StopError

from budget.errors import FAULTS, explained

Step = Callable[[Sequence[Path], Sequence[Path]], None]  # takes the targets and the sources


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn bad input into SCons's StopError. SCons prints a traceback for any exception but its own."""
    try:
        yield
    except FAULTS as error:
        raise StopError(str(explained(error))) from None


def work() -> Any:
    """Import and return `steps`, the module that does the actions' work."""
    import budget.scons.steps as module

    return module


def action(step: Step, message: str) -> Any:
    """Return an action with no signature of its own: whatever `step` reads must be declared with Depends."""
    return Action(_Unsigned(_run, step), message)


class _Unsigned(functools.partial[None]):
    """A function whose signature in SCons never changes.

    SCons would sign a plain function by its bytecode, which is slow and differs between Pythons.
    """

    def get_contents(self, target: Any, source: Any, env: Any) -> bytes:
        """Return the bytes that SCons signs the action by, which are always the same."""
        return b"budget"


def _run(step: Step, target: Any, source: Any, env: Any) -> None:
    with one_line_errors():
        step([Path(node.path) for node in target], [Path(node.path) for node in source])
