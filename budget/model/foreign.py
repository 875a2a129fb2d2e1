"""Recognise a .tflite model, and name the files that people pass in place of one."""

import re

from budget.errors import BudgetError

_CONVERT = "Convert it with the TensorFlow Lite converter."
_FORMATS = (
    (rb"version https://git-lfs", "a Git LFS pointer", "Run 'git lfs pull' to get the model itself."),
    (rb"\x89HDF", "a Keras HDF5 file", _CONVERT),
    (rb"PK\x03\x04.*(config\.json|model\.weights\.h5|metadata\.json)", "a Keras archive", _CONVERT),
    (rb"PK\x03\x04.*data\.pkl|\x80[\x02-\x05]", "a PyTorch or pickle file", "Export it to .tflite."),
    (rb"PK\x03\x04|\x1f\x8b", "a compressed archive", "Unpack it and pass the .tflite file."),
    (rb"\x08\x01\x12.*serve", "a TensorFlow SavedModel", _CONVERT),
    (rb"\x08[\x02-\x10][\x12\x1a\x22\x28\x32\x3a]", "an ONNX model", "Convert it to .tflite."),
    (rb"....ET\d\d", "an ExecuTorch program", "Export the model to .tflite."),
    (rb"\x7fELF", "an ELF file", "Pass the .tflite file."),
    (rb"(?i:\s*<(!doctype|html))", "a web page", "Download the raw file."),
)


def is_tflite(data: bytes) -> bool:
    """Whether the bytes have a model's identifier, "TFL3", at byte 4."""
    return data[4:8] == b"TFL3"


def refuse_foreign(data: bytes, source: str) -> None:
    """Raise BudgetError if the file is of a format that we can name."""
    for pattern, what, fix in _FORMATS:
        if re.match(pattern, data[:4096], re.DOTALL):
            raise BudgetError(f"this is {what}, not a TensorFlow Lite model", file=source, fix=fix)
