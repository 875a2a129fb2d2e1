"""The part of a report that says what it was made from."""

from budget.config import Config
from budget.report.data import Setup


def describe(config: Config) -> Setup:
    return Setup(
        target=config.target,
        board=config.board.name if config.board else None,
        core=config.core.name if config.core else None,
        logging=config.logging,
        optimize=config.optimize,
        config=config.path.as_posix() if config.path else None,
    )
