"""What is said about a TFLM tree that differs from upstream's."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.tflm.ops import KERNELS
from budget.tflm.tree import RESOLVER_HEADER
from tests.projects import chain

METHODS = "".join(f"TfLiteStatus {kernel.method}();\n" for kernel in KERNELS.values())


def settings(folder, header, **overrides):
    (folder / RESOLVER_HEADER).parent.mkdir(parents=True, exist_ok=True)
    (folder / RESOLVER_HEADER).write_text(header)
    chain("RELU").save(folder / "net.tflite")
    return load_config(None, Overrides(models=(folder / "net.tflite",), tflm=folder, **overrides))


def test_a_tree_that_cannot_be_dated_is_unverified(tmp_path):
    assert api.arena(settings(tmp_path, METHODS)).outcome == "passed"
    (item,) = api.arena(settings(tmp_path, "TfLiteStatus AddRelu();")).unverified
    assert item.kind == "tflm-version" and "budget measure" in item.fix


@pytest.mark.parametrize("guard", ["#ifndef TF_LITE_STATIC_MEMORY", "#if !defined(TF_LITE_STATIC_MEMORY)"])
def test_an_op_that_static_memory_drops_is_refused(tmp_path, guard):
    header = f"{guard}\nTfLiteStatus AddRelu();\n#endif\n"
    with pytest.raises(BudgetError, match=r"leaves out AddRelu \(RELU\) when .*static_memory: off"):
        api.render_sources(settings(tmp_path, header))
    for config in (
        settings(tmp_path / "a", header, static_memory=False),
        settings(tmp_path / "b", header.replace("#endif", "#else\nTfLiteStatus AddRelu();\n#endif")),
        settings(tmp_path / "c", header.replace("Relu", "Gather") + "TfLiteStatus AddRelu();"),
    ):
        assert "AddRelu()" in api.render_sources(config)["net_resolver.h"]
