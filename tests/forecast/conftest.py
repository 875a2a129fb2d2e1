import pytest

from tests.libraries import build_library


@pytest.fixture(scope="package")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"))
