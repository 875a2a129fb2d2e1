"""Hooks for the whole suite."""

import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Every core for the whole suite. For the few tests that someone names, workers only add a wait."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_tflm") and not (os.environ.get("TFLM") and os.environ.get("TFLM_LIB")):
        pytest.fail("set TFLM and TFLM_LIB to a real TFLM tree and its Cortex-M4F library", pytrace=False)
