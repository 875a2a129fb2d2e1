"""Hooks for the whole suite."""

import faulthandler
import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Every core for the whole suite. For the few tests that someone names, workers only add a wait."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else None


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory, worker_id):
    """Keep compiled probes out of the user's cache. The workers of one run share theirs."""
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str((own if worker_id == "master" else own.parent) / "cache"))
        yield


def pytest_sessionstart(session):
    if os.name == "nt":  # where the emulator gets its memory through faults that it handles itself
        faulthandler.disable()


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_tflm") and not (os.environ.get("TFLM") and os.environ.get("TFLM_LIB")):
        pytest.fail("set TFLM and TFLM_LIB to a real TFLM tree and its Cortex-M4F library", pytrace=False)
