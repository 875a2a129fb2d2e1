"""Folders with only the words by which a TFLM tree, and an ESP-IDF project, are recognised."""

from budget.tflm.ops import KERNELS

MICRO = "tensorflow/lite/micro"
EARLY = {
    "micro_mutable_op_resolver.h": "".join(f"TfLiteStatus {k.method}();\n" for k in KERNELS.values()),
    "micro_allocator.h": "ErrorReporter* reporter;",
    "kernels/conv.cc": ";",
}
OF_2023 = EARLY | {
    "micro_allocator.h": ";",
    "micro_resource_variable.h": ";",
    "micro_context.h": ";",
    "micro_allocation_info.h": ";",
    "kernels/conv.h": ";",
    "kernels/lstm_shared.h": "struct OpDataLSTM;",
}
CURRENT = OF_2023 | {
    "kernels/conv.h": "int weights_scratch_index;",
    "kernels/fully_connected.h": "is_per_channel",
}
ESP = CURRENT | {
    "kernels/esp_nn/conv.cc": "sizeof(NodeData)",
    "kernels/esp_nn/fully_connected.cc": "is_per_channel",
}

ESP_1_4_3 = ESP | {"kernels/esp_nn/logistic.cc": ";", "c/common.h": ";"}


def write(folder, files):
    """A file whose text is None is left out."""
    for name, text in files.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    return folder


def tree(folder, files):
    write(folder / MICRO, files)
    return folder


def arduino(folder):
    tree(folder / "src", OF_2023 | {"kernels/conv.cc": None, "kernels/cmsis_nn/conv.cpp": ";"})
    return write(folder, {"library.properties": "name=Arduino_TensorFlowLite"})


def esp_project(folder, chip="esp32s3", version="1.1.2"):
    write(tree(folder / "managed_components/espressif__esp-tflite-micro", ESP), {"CMakeLists.txt": "#"})
    return write(
        folder,
        {
            "sdkconfig": f'#\nCONFIG_IDF_TARGET="{chip}"\nCONFIG_NN_OPTIMIZED=y\n',
            "managed_components/espressif__esp-nn/idf_component.yml": (
                f"dependencies:\n  idf:\n    version: 4.2.0\nversion: {version}\n"
            ),
        },
    )
