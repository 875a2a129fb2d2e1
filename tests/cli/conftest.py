import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from budget.cli import main
from tests.support import EXAMPLE_MODEL


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def budget(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds only the example's kws.tflite. `line` is split at spaces."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE_MODEL, tmp_path)

    def run(line, *paths, config=None):
        if config is not None:
            Path("budget.yaml").write_text(config)
        status = main([*line.split(), *map(str, paths)])
        return Result(status, *capsys.readouterr())

    return run
