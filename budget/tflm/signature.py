"""Checks a node's operands against a kernel's signature.

A signature lists inputs and outputs: ``T int32 -> T for float32 int8``. ``T`` is each type after ``for`` in
turn, ``a|b`` is either, ``*`` is any, and ``-`` must be left out. A trailing ``?`` makes an operand optional,
and ``...`` repeats it any number of times. Alternatives are separated by ``;``.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from budget.model.graph import Node, Tensor
from budget.tflm.kernel import Refusal

_FIX_OPERANDS = "Convert the model again, without the feature that this operand serves."


class _Mismatch(NamedTuple):
    role: str
    position: int
    tensor: Tensor | None
    wanted: str


def check_signature(node: Node, signature: str) -> None:
    """Refuse a node whose inputs and outputs fit none of the signature's forms."""
    mismatches = []
    for inputs, outputs in _forms(signature):
        mismatch = _match("input", node.inputs, inputs) or _match("output", node.outputs, outputs)
        if mismatch is None:
            return
        mismatches.append(mismatch)
    # The form that matched furthest is the one that the model was meant to have.
    role, position, tensor, _ = max(mismatches, key=lambda m: (m.role, m.position))
    wanted = [t for m in mismatches if m[:2] == (role, position) for t in m.wanted.split("|") if t != "-"]
    if tensor is None:
        raise Refusal(f"{role} {position} is missing, and TFLM's kernel needs it", _FIX_OPERANDS)
    if not wanted:
        raise Refusal(f"{role} {position}, {tensor}, is not supported by TFLM's kernel", _FIX_OPERANDS)
    raise _wrong_type(f"{role} {position}, {tensor},", tensor, " or ".join(dict.fromkeys(wanted)))


@functools.cache
def _forms(signature: str) -> list[tuple[list[str], list[str]]]:
    forms = []
    for alternative in signature.split(";"):
        form, _, types = alternative.partition(" for ")
        for name in types.split() or ["T"]:
            inputs, outputs = form.replace("T", name).split("->")
            forms.append((inputs.split(), outputs.split()))
    return forms


def _match(role: str, tensors: Sequence[Tensor | None], words: list[str]) -> _Mismatch | None:
    rest = "-"
    if words and words[-1].endswith("..."):
        words, rest = words[:-1], words[-1].removesuffix("...")
    for position in range(max(len(tensors), len(words))):
        tensor = tensors[position] if position < len(tensors) else None
        word = words[position] if position < len(words) else rest
        wanted = word.removesuffix("?")
        if tensor is None:
            fits = word == "-" or word.endswith("?")
        else:
            fits = wanted == "*" or tensor.type in wanted.split("|")
        if not fits:
            return _Mismatch(role, position, tensor, wanted)
    return None


def _wrong_type(operand: str, tensor: Tensor, wanted: str) -> Refusal:
    fault = f"{operand} is {tensor.type}, and TFLM's kernel takes {wanted} there"
    if wanted == "float32" and tensor.is_constant and tensor.type in ("int8", "uint8", "int4"):
        return Refusal(
            f"{fault}: hybrid models (float activations, quantised weights) are not supported",
            "Convert with full-integer quantisation (give a representative_dataset), or with none.",
        )
    if tensor.type == "uint8" and "int8" in wanted.split():
        fix = "Convert with int8 quantisation, and int8 as inference_input_type and inference_output_type."
    elif tensor.type == "float16":
        fix = "Convert with full-integer quantisation, or with none, in place of float16."
    elif tensor.type == "int64" and wanted == "int32":
        fix = "Keep indices in int32, as with tf.argmax(..., output_type=tf.int32)."
    else:
        fix = f"Change the model so that this op runs on {wanted}."
    return Refusal(fault, fix)
