"""Whether the linked TFLM was built with TF_LITE_STATIC_MEMORY, which changes the size of its structs."""

from budget.linkmap import Image

# TFLM's common.cc defines these only without the macro, and the last either way.
_ONLY_WITHOUT = ("TfLiteIntArrayCreate", "TfLiteTensorReset")
_ALWAYS = ".text.TfLiteIntArrayGetSizeInBytes"


def has_static_memory(image: Image) -> bool | None:
    """None where the map does not show it. Nothing calls the telling functions, so most links drop them."""
    found = [image.mentions(name) for name in _ONLY_WITHOUT]
    if all(found):
        return False
    # Only GNU ld lists every section of a file by name, whether it was kept or not.
    lists_all = image.linker == "GNU ld" and image.discards and image.mentions(_ALWAYS)
    return True if lists_all and not any(found) else None
