"""Show a stored report in any format, or several boards' reports as one table. It fails if any did."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import output
from budget.report import Report
from budget.report.formats.json import read_report

SUMMARY = "show stored reports in any format, or as one table"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="a report.json")
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    return api.combine(arguments.reports) if len(arguments.reports) > 1 else read_report(arguments.reports[0])
