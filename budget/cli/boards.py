"""List the known boards and your own. With --board, show one board's memory banks and their source."""

from argparse import ArgumentParser, Namespace

from budget import api
from budget.cli import options
from budget.report import Report

SUMMARY = "list the boards"


def configure(parser: ArgumentParser) -> None:
    """Add the flags that choose the settings file, the board and the format."""
    options.add_common(parser)


def run(arguments: Namespace) -> Report:
    """Report every board, or only the one that --board names."""
    return api.boards(options.read_config(arguments), only_chosen=arguments.board is not None)
