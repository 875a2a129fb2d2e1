"""Give every byte of a link to a component, run the firmware, and enforce the Flash and SRAM limits."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.config import Config
from budget.files import recorded_reads
from budget.report import Report

SUMMARY = "attribute a link and enforce the limits"


def configure(parser: ArgumentParser) -> None:
    """Add the map, its ELF or image, and the flags of the settings."""
    flag = parser.add_argument
    flag("map", nargs="?", type=Path, metavar="MAP", help="the linker's map file")
    program = parser.add_mutually_exclusive_group().add_argument
    program("--elf", type=Path, help="the linked program (default: the one beside the map, if of that link)")
    program("--image", type=Path, metavar="FILE", help="the map's flash image, raw or ESP-IDF's, if no ELF")
    options.add(parser, "models", "arena_symbol", "components", "table", "baseline", "growth", "run")
    flag(
        "--without-tflm",
        action="store_true",
        help="TFLM is knowingly left out of this link: show its limits as NOT CHECKED",
    )
    flag("--brief", action="store_true", help="for builds: print a few lines, and bake nothing for advice")
    flag(
        "--stamp",
        type=Path,
        metavar="FILE",
        help="write FILE only if it passes, and FILE.d, a rule that tells Make when to check again",
    )
    options.add_measured(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    """Report on the link. A run of the firmware is kept beside its ELF for the next check."""
    if not arguments.stamp:
        return _check(arguments, options.read_config(arguments))
    from budget.workflows.stamp import Stamp

    with recorded_reads() as reads:
        stamp = Stamp.begin(arguments.stamp, arguments.report_files)
        config = options.read_config(arguments)
        report = _check(arguments, config)
    if report.ok:
        arguments.finish = lambda: stamp.write(config, reads, arguments.map, arguments.image)
    return report


def _check(arguments: Namespace, config: Config) -> Report:
    return api.check(
        config,
        arguments.map,
        arguments.elf,
        image=arguments.image,
        tflm_absent=arguments.without_tflm,
        keeps_run=True,
        in_build=arguments.brief,
    )
