"""The FlexBuffer options of a custom op."""

import struct

from budget.model.graph import Node


def custom_integers(node: Node) -> dict[str, int]:
    """Return a custom op's options as integers, in the order of their sorted keys.

    A value that is no integer is given as 0. The result is empty if the options cannot be read.
    """
    from flatbuffers import flexbuffers  # which loads numpy

    try:
        options = flexbuffers.GetRoot(bytes(node.custom_options or b"")).AsMap
        values = (value.AsInt if value.IsInt else 0 for value in options.Values)
        return {key.AsKey: int(value) for key, value in zip(options.Keys, values, strict=True)}
    except (struct.error, ValueError, TypeError, LookupError, OverflowError):
        return {}
