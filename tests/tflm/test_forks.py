"""What is said about a TFLM tree that differs from upstream's."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.tflm.ops import KERNELS
from budget.tflm.tree import RESOLVER_HEADER
from tests.projects import chain

METHODS = "".join(f"TfLiteStatus {kernel.method}();\n" for kernel in KERNELS.values())
CURRENT = f"TFLMRegistration slots[1];\n{METHODS}"


def settings(folder, header, **overrides):
    (folder / RESOLVER_HEADER).parent.mkdir(parents=True, exist_ok=True)
    (folder / RESOLVER_HEADER).write_text(header)
    chain("RELU").save(folder / "net.tflite")
    return load_config(None, Overrides(models=(folder / "net.tflite",), tflm=folder, **overrides))


@pytest.mark.parametrize(
    ("header", "lacking"),
    [
        (CURRENT, None),
        (CURRENT.replace("SequenceLSTM", "SequenceLstm"), None),
        (f"// TFLMRegistration\n{METHODS}", "lacks TFLMRegistration, and"),
        (CURRENT.replace("AddReverseV2", "Other"), "lacks AddReverseV2, and"),
        ("TfLiteStatus AddRelu();", "lacks TFLMRegistration, AddAbs, AddAdd and 1"),
    ],
    ids=["current", "spelling", "type", "method", "many"],
)
def test_an_older_tree_is_pointed_to_measuring(tmp_path, header, lacking):
    config = settings(tmp_path, header)
    for report in (api.arena(config), api.generate(config, tmp_path / "gen")):
        assert report.ok
        assert [lacking in note and "budget measure" in note for note in report.notes] == [True] * bool(
            lacking
        )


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
