"""Open the row of a listed model into its layers."""

from msgspec.structs import replace

from budget.arena.layers import layer_rows, with_instructions, with_live_bytes
from budget.firmware.state import Firmware, LoadedModel
from budget.records.models import ModelRow


def with_layers(row: ModelRow, model: LoadedModel, firmware: Firmware) -> ModelRow:
    """Return a model's row with its layers, and with the symbol of the array that holds them in the link."""
    layers = layer_rows(model.graph, model.baked.result.node_bytes if model.baked else None)
    array = firmware.link.arrays.get(model.name) if firmware.link else None
    return replace(
        row,
        layers=with_instructions(with_live_bytes(layers, model.arena), row.measurement),
        baked=bool(model.baked),
        array=array.symbol if array else "",
    )
