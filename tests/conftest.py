"""Hooks for the whole suite."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Every core for the whole suite. For the few tests that someone names, workers only add a wait."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else None
