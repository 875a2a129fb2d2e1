"""Write each model's op resolver, arena header and model array."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.files import write_files
from budget.report import Report, render
from budget.workflows.guard import check_output, input_files
from budget.workflows.outputs import KINDS, STARTUP

SUMMARY = "write the resolver, the arena header and the model array"


def configure(parser: ArgumentParser) -> None:
    """Add the models, the flags that say what to write and where, and those of the settings."""
    options.add_models(parser)
    flag = parser.add_argument
    flag("--out", type=Path, required=True, metavar="DIR", help="the folder for the files")
    flag("--check", action="store_true", help="write nothing, and exit with 1 if a file is stale or missing")
    flag("--depfile", type=Path, metavar="FILE", help="also write a rule that tells Make when to run again")
    flag(
        "--only",
        action="append",
        metavar="KIND",
        help="add only the resolver, arena or model to the folder; may be repeated",
    )
    flag("--startup", action="store_true", help="also write NAME_startup.h, which creates the interpreter")
    flag(
        "--failure-report",
        type=Path,
        metavar="FILE",
        help="write the report there, as JSON, only if it fails",
    )
    flag("--configuring", action="store_true", help=SUPPRESS)  # Budget.cmake's, before anything is built
    options.add(parser, "baseline")
    options.add_measured(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report | None:
    """Write or check the generated files. If that fails, also write the report to --failure-report."""
    config = options.read_model_config(arguments)
    kinds = tuple(arguments.only or KINDS)
    if arguments.startup:
        kinds += (STARTUP,)
    if arguments.configuring and arguments.depfile and config.reads_library:
        from budget.workflows.depfile import describe_only  # with all that --help should not wait for

        describe_only(arguments.depfile, config, arguments.out, kinds)
        return None
    if arguments.failure_report:
        check_output(arguments.failure_report, input_files(config), "--failure-report")
    report = api.generate(
        config,
        arguments.out,
        kinds=kinds,
        check=arguments.check,
        depfile=arguments.depfile,
        owns_folder=not arguments.models,
    )
    arguments.brief = bool(arguments.depfile) and not report.ok  # only a build asks for a depfile
    if arguments.failure_report and not report.ok:
        write_files({arguments.failure_report: render(report, "json")})
    return report
