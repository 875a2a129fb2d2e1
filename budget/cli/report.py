"""Show a stored report in any format, or several boards' reports as one table. It fails if any did.

With --history, show the change from each report to the next. Then it fails only if a board's newest did.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import output
from budget.report import Report
from budget.report.formats.json import read_report
from budget.workflows.history import report_files

SUMMARY = "show stored reports in any format, as one table, or as a history"


def configure(parser: ArgumentParser) -> None:
    """Add the stored reports, --history and --format."""
    flag = parser.add_argument
    flag("reports", nargs="+", type=Path, metavar="REPORT", help="a report.json; --history takes folders too")
    flag(
        "--history",
        action="store_true",
        help="compare each report with the one before it for the same board. Give the oldest first; "
        "a folder's .json files are taken in the order of their names, 9 before 10",
    )
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    """Return one stored report as it is, or several as one table or as a history."""
    if arguments.history:
        output.check_files(arguments, report_files(arguments.reports))
        return api.history(arguments.reports)
    return api.combine(arguments.reports) if len(arguments.reports) > 1 else read_report(arguments.reports[0])
