"""Show each model's ops, the arena that it needs, and what sets that figure."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "compute a model's tensor arena"


def configure(parser: ArgumentParser) -> None:
    options.add_models(parser)
    options.add_common(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    return api.arena(options.read_model_config(arguments))
