"""The start of the `budget` command, and of `python -m budget`."""

import gc
import sys

# First of all, or the collector would search freshly imported modules over and over.
gc.set_threshold(1_000_000)

from budget.cli import main  # noqa: E402

if __name__ == "__main__":
    sys.exit(main())
