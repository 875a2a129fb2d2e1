"""Rules that hold the models and the settings against the TFLM that is really built."""

from collections.abc import Iterator

from budget.evidence.linked_names import SOURCE
from budget.firmware.state import Firmware
from budget.records.limits import Failure, Finding, Unverified

_NPU_DRIVER = "ethosu_invoke"
_HELD_BY_SAME_TFLM = ("kernels", "simd", "static_memory")
_SETTINGS = {
    "kernels": "'kernels:'",
    "chip": "'board:'",
    "esp_nn": "'tflm: {esp_nn: VERSION}', or build again",
    "cmsis_nn_for": "'tflm: {cmsis_nn_for: ...}'",
    "static_memory": "'tflm: {static_memory: ...}'",
}


def has_npu(firmware: Firmware) -> Iterator[Finding]:
    """Hold a model from Vela to a build for the Ethos-U. In any other, AddEthosU registers nothing."""
    config, link = firmware.config, None if firmware.tflm_absent else firmware.link
    for model in firmware.models:
        if "ethos-u" not in model.graph.ops or "ethos-u" in config.ops:
            continue
        needs, board = f"{model.name} is compiled for an Ethos-U NPU", config.board
        fix = "Build TFLM with CO_PROCESSOR=ethos_u for a board that has one, or use the model without Vela."
        if link and any(_NPU_DRIVER in piece.symbol for piece in link.image.pieces()):
            continue
        if link and link.footprint.has_tflm and not link.image.mentions(_NPU_DRIVER):
            yield Failure("other-tflm", f"{needs}, but the link holds no driver for it.", fix)
        elif board and not board.npu and board.source != "declared":
            yield Failure("other-tflm", f"{needs}, and {board.name} has none.", fix)
        elif link or not (board and board.npu):
            yield Unverified(
                "tflm-build",
                f"{needs}, and nothing shows that your TFLM has its kernel.",
                fix,
                subject=model.name,
            )


def agrees_with_build(firmware: Firmware) -> Iterator[Finding]:
    """Fail a setting that the build contradicts, where that changes an arena."""
    if not firmware.arenas:
        return
    for fact in firmware.config.contradictions:
        fault = (
            f"{fact.source} shows {fact.name}: {fact.value or 'not ansi'}, and the settings say otherwise."
        )
        if fact.name == "fpu":
            yield Failure(
                "other-tflm",
                "the link holds code for a double-precision FPU, which your core does not have.",
                "Build TFLM, and all else, with the -mfpu of your core. Or correct the core.",
            )
        elif fact.name == "logging" or fact in firmware.harmless:
            yield f"{fault[0].upper()}{fault[1:]} That does not change the arena."
        elif not (fact.source == SOURCE and fact.name in _HELD_BY_SAME_TFLM):
            yield Failure("other-tflm", fault, f"Correct or remove {_SETTINGS.get(fact.name, fact.name)}.")
