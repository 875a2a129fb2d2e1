"""Whether a link can run its models: the arrays and kernels that their arenas assume, and room for each."""

from collections.abc import Iterator, Sequence

from budget.api.models import SizedModel, model_notes, shortfall, undersized
from budget.config import Config
from budget.errors import printable
from budget.footprint.forecast.build import KERNEL_NAMES
from budget.footprint.result import Buffer, Footprint
from budget.report import Report
from budget.target import ALIGNMENT, Target, round_up
from budget.units import format_bytes


def compare(models: Sequence[SizedModel], footprint: Footprint, config: Config, tflm_absent: bool) -> Report:
    """The models' part of the report on a link."""
    notes = list(model_notes(models, config))
    failures = [*_other_kernels(footprint, config.target), *_other_structs(footprint, config.target)]
    failures += undersized(models)
    rows = []
    for model in models:
        buffer = linked_arena(model, footprint.arenas)
        rows.append(model.row(buffer.size if buffer else None))
        # The original would not fit a shrunk model's arena. Any other difference may be harmless.
        (failures if model.settings.shrink else notes).extend(_other_array(model, footprint.models))
        if buffer:
            failures += _too_small(model, buffer)
        elif not tflm_absent:
            notes.append(
                f"{model.arena_name}: the map holds no arena array to compare with the minimum. "
                "If there is one, name it with 'symbols: {arena: NAME}' under the model."
            )
    notes += _one_guess_for_several(models, footprint.arenas)
    return Report(
        models=tuple(rows), notes=tuple(dict.fromkeys(notes)), failures=tuple(dict.fromkeys(failures))
    )


def _other_kernels(footprint: Footprint, target: Target) -> Iterator[str]:
    linked = footprint.kernels
    # A vendor's kernels may be built on any of the others, and their memory is the user's figure anyway.
    if linked and linked != target.kernels and target.kernels != "vendor":
        found, assumed = (KERNEL_NAMES.get(name, name) for name in (linked, target.kernels))
        yield (
            f"the link holds {found} kernels, but the arena was computed for {assumed} kernels. "
            f"Set 'kernels: {linked}', or link the library that you meant."
        )
    elif linked == target.kernels == "cmsis-nn" and footprint.simd and footprint.simd != target.simd:
        yield (
            f"the link holds CMSIS-NN's {footprint.simd} code, but the arena was computed for its "
            f"{target.simd} code. Name the right board or core, or set 'tflm: {{simd: {footprint.simd}}}'."
        )


def _other_structs(footprint: Footprint, target: Target) -> Iterator[str]:
    """The generated header sees how the application is compiled, but not how the library was."""
    linked = footprint.static_memory
    if linked is not None and linked != target.static_memory:
        found, assumed, setting = ("with", "without", "on") if linked else ("without", "with", "off")
        yield (
            f"the link holds a TFLM built {found} TF_LITE_STATIC_MEMORY, but the arena was computed for one "
            f"{assumed} it. Set 'tflm: {{static_memory: {setting}}}', or link the library that you meant."
        )


def _other_array(model: SizedModel, arrays: Sequence[Buffer]) -> Iterator[str]:
    size, is_shrunk = len(model.graph.data), model.settings.shrink
    own = [array for array in arrays if array.model == model.name]
    own = own or [array for array in arrays if array.model is None]
    if not own or any(array.is_of_size(size) for array in own):
        return
    array = own[0]
    fix = "If the firmware runs another model than the file's, its arena is not checked."
    if is_shrunk:
        fix = f"Link the generated {model.name}::kModelData, or turn 'shrink' off."
    if array.guessed:
        fix += " If that is not its array, name the right one with 'symbols: {model: NAME}'."
    yield (
        f"{model.name}: the arena is computed for {'the shrunk' if is_shrunk else 'a'} model of "
        f"{format_bytes(size)}, but the linked array '{printable(array.symbol)}' has "
        f"{format_bytes(array.size)}. {fix}"
    )


def linked_arena(model: SizedModel, arenas: Sequence[Buffer]) -> Buffer | None:
    """The array that is known to be this model's, or else the largest that might be."""
    candidates = [arena for arena in arenas if arena.model == model.arena_name]
    candidates = candidates or [arena for arena in arenas if arena.model is None]
    return max((arena for arena in candidates if not arena.pointer_only), key=lambda a: a.size, default=None)


def _one_guess_for_several(models: Sequence[SizedModel], arenas: Sequence[Buffer]) -> Iterator[str]:
    found = {model.arena_name: linked_arena(model, arenas) for model in models}
    guesses = {name: buffer.symbol for name, buffer in found.items() if buffer and buffer.model is None}
    if len(guesses) > 1:
        (symbol,) = set(guesses.values())
        yield (
            f"{', '.join(guesses)}: each is compared with '{printable(symbol)}' as if it had that array to "
            "itself. Name their arenas with 'symbols: {arena: NAME}', or make them a group."
        )


def _too_small(model: SizedModel, buffer: Buffer) -> Iterator[str]:
    # TFLM uses only the aligned part of the buffer.
    start = round_up(buffer.address)
    usable = max(0, buffer.address + buffer.size - start)
    if usable >= model.arena.minimum:
        return
    what = f"the linked arena '{buffer.symbol}'"
    fix = f"Declare it with {model.arena_name}::kArenaSize bytes."
    if usable != buffer.size:
        what = f"the {ALIGNMENT}-aligned part of {what}"
        fix = f"Declare it alignas({ALIGNMENT}), with {model.arena_name}::kArenaSize bytes."
    if buffer.guessed:
        fix += " If that is not its arena, name the right one with 'symbols: {arena: NAME}' under the model."
    yield shortfall(model, what, usable, fix)
