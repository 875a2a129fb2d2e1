"""Whether a stream is to get colour."""

import os
import sys
from typing import TextIO


def wants_colour(stream: TextIO) -> bool:
    """Whether to write colour to a stream: only to a terminal, and not if NO_COLOR is set.

    That variable is described at https://no-color.org.
    """
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escape codes as they are. The terminals that draw them set one of these.
    if sys.platform == "win32" and not {"WT_SESSION", "TERM", "TERM_PROGRAM"} & os.environ.keys():
        return False
    return hasattr(stream, "isatty") and stream.isatty()
