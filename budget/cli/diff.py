"""Show what grew, appeared and went between two reports, maps or models, and enforce the growth limits."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.report import Report

SUMMARY = "show what grew between two reports, maps or models"


def configure(parser: ArgumentParser) -> None:
    """Add the two files, and the flags of the settings with --growth in place of --limit."""
    parser.add_argument("old", type=Path, metavar="OLD", help="a report.json, a linker map or a model")
    parser.add_argument("new", type=Path, metavar="NEW", help="the same, after the change")
    options.add(parser, "growth")
    options.add_settings(parser, without=("limits",))


def run(arguments: Namespace) -> Report:
    """Report the change from OLD to NEW."""
    return api.diff(options.read_config(arguments), arguments.old, arguments.new)
