"""The kinds of failure and of unverified item. Users accept them by name, so none is ever renamed.

`python -m scripts.write_lists` writes the table of docs/verdicts.md and the schema's list from these rows.
"""

from typing import NamedTuple

FAILED, UNVERIFIED = "Failed", "Unverified"

# What a run has to have seen, besides every interpreter, for the map's word on something not to count.
ANY_RUN = "nothing more"
ONE_ARENA = "that no arena is split"  # only the map shows the two arrays of a split one
TWO_ARENAS = "a split arena"  # both parts were enough as TFLM was told of them
A_BOOT = "every first inference"  # from the reset vector, so with the firmware's own resolvers and copies
EVERY_KERNEL = "every kernel's type"  # which takes Invoke, where the link hides the registrations


class Kind(NamedTuple):
    """One kind of verdict."""

    name: str
    outcome: str
    what_happened: str  # in Markdown, as is `cure`
    cure: str
    settled_by: str = ""  # empty if no run of the firmware settles it
    is_gap: bool = False  # a run that ends with it has not seen some interpreter, resolver or arena
    is_asked_for: bool = False  # a doubt about what the user asked for, which fails unless it is accepted
    is_of_limit: bool = False  # the report's table of limits shows it too


# fmt: off
KINDS = {kind.name: kind for kind in (
    Kind("limit", FAILED, "A limit is broken",
         "Paste [the remedy](remedy.md), or raise it"),
    Kind("region-overflow", FAILED, "A region holds more than its length",
         "Shrink or move its contents"),
    Kind("bank-overflow", FAILED, "The image or the stack is not within the board's memory or partition",
         "Shrink it, or correct the script or the board"),
    Kind("board-overflow", FAILED, "The firmware, a model or an arena needs more than the board has",
         "Shrink it, or add external memory to `banks`"),
    Kind("arena-over-bank", FAILED, "A planned arena exceeds the largest bank",
         "Use a smaller model, or split the arena"),
    Kind("arena-too-small", FAILED, "A fixed or linked arena is below the minimum",
         "Declare it with `kArenaSize` bytes, `alignas(16)`", settled_by=ONE_ARENA),
    Kind("arena-misplaced", FAILED, "The arena is in Flash, or outside its `arena.region`",
         "Remove `const`, or correct its section"),
    Kind("kernel-missing", FAILED, "The link lacks a kernel for an op, or for its type",
         "Use the generated resolver", settled_by=A_BOOT),
    Kind("model-misaligned", FAILED, "The model's array is not 4-aligned",
         "Declare it `alignas(16)`", settled_by=A_BOOT),
    Kind("model-refused", FAILED, "The firmware's TFLM refuses a model, or would get it wrong",
         "Change what the message names"),
    Kind("other-model", FAILED, "A generated array is not the model file's",
         "Generate and link again"),
    Kind("other-tflm", FAILED, "The linked TFLM is not built as the settings say",
         "Correct the setting or the library"),
    Kind("other-library", FAILED, "The link has another library than a model was baked with",
         "Link that library, or bake with this one"),
    Kind("stack-too-small", FAILED, "The stack that inference runs on is too small",
         "Give it the size that the message names"),
    Kind("heap-too-small", FAILED, "A heap refuses what the set-up of TFLM asks for",
         "Enlarge it, or use a static array"),
    Kind("crash", FAILED, "The firmware crashes in `AllocateTensors` or in its first `Invoke`",
         "Change what the message names"),
    Kind("overrun", FAILED, "A kernel wrote over memory in use",
         "Mend the kernel"),
    Kind("outputs-differ", FAILED, "The typed and the general kernels disagree",
         "Set `specialise: off`"),
    Kind("unsafe-plan", FAILED, "The offline plan lets your kernels overwrite live data",
         "Shrink the model for those kernels"),
    Kind("routine-missing", FAILED, "The link was narrowed to other shapes",
         "Generate for all models at once"),
    Kind("stale-file", FAILED, "A generated file is missing or out of date",
         "Run `generate`"),
    Kind("build-failed", FAILED, "An SCons build stopped before its gate",
         "Read its log"),
    Kind("strict", FAILED, "Something is unverified under `strict`",
         "Establish or accept it"),
    Kind("limit-not-checked", UNVERIFIED, "A limit's figure is not fully known",
         "Supply what the item names", is_of_limit=True, is_asked_for=True),
    Kind("no-baseline", UNVERIFIED, "Growth is limited, but there is no baseline",
         "Give `--baseline`", is_of_limit=True),
    Kind("board-not-chosen", UNVERIFIED, "The file has several boards or variants, and none is chosen",
         "Give `--board` or `--variant`"),
    Kind("memory-unknown", UNVERIFIED, "Memory is used that the board lacks",
         "Add it to `banks`"),
    Kind("kernels-unseen", UNVERIFIED, "The link does not show which kernels are registered",
         "Link TFLM with `--gc-sections`, or let the gate run it", settled_by=EVERY_KERNEL),
    Kind("model-not-listed", UNVERIFIED, "The link runs a model that is not listed",
         "List it under `models`", settled_by=ANY_RUN),
    Kind("model-not-found", UNVERIFIED, "No array is known to be the model",
         "Give `--elf` or `symbols.model`", settled_by=ANY_RUN),
    Kind("model-unseen", UNVERIFIED, "The map does not show the model's bytes",
         "Give `--elf`", settled_by=ANY_RUN),
    Kind("model-differs", UNVERIFIED, "Your own array is not the model file's",
         "Make the array again", settled_by=ANY_RUN, is_gap=True),
    Kind("arena-not-found", UNVERIFIED, "No array is known to be the arena",
         "Give `symbols.arena`, or set `arena.split`", settled_by=ONE_ARENA),
    Kind("arena-guessed", UNVERIFIED, "The arena was found only by its name",
         "Give `symbols.arena`", settled_by=ONE_ARENA),
    Kind("arena-unsized", UNVERIFIED, "The map does not give the arena's size",
         "Give `--elf`", settled_by=ONE_ARENA),
    Kind("arena-on-heap", UNVERIFIED, "The arena is allocated at run time",
         "Check that this succeeds, and accept", settled_by=ONE_ARENA),
    Kind("arena-not-reserved", UNVERIFIED, "The arena is on a stack, or kernels use the heap",
         "Make it static, or check the room"),
    Kind("arena-not-computed", UNVERIFIED, "Some kernel's memory is not known",
         "Let the gate [run the firmware](run.md)", settled_by=TWO_ARENAS),
    Kind("tflm-version", UNVERIFIED, "TFLM is very old, newer than the rules, or a vendor's fork",
         "Let the gate [run the firmware](run.md)", settled_by=ANY_RUN),
    Kind("tflm-build", UNVERIFIED, "Nothing shows how TFLM was built",
         "Let the gate [run the firmware](run.md), or check the settings", settled_by=ANY_RUN),
    Kind("tflm-missing", UNVERIFIED, "The named tree or library is not there",
         "Correct the path"),
    Kind("rule-unchecked", UNVERIFIED, "A rule for the arena was never run against this TFLM",
         "Let the gate [run the firmware](run.md)", settled_by=TWO_ARENAS),
    Kind("kernel-fault", UNVERIFIED, "A known fault in TFLM may affect this model",
         "Avoid what the item names"),
    Kind("refusal-accepted", UNVERIFIED, "You accepted a refused node",
         "Compare the outputs on the device"),
    Kind("overlap-unchecked", UNVERIFIED, "Nothing shows that your kernels allow the overlap",
         "Let the gate [run the firmware](shrink.md#other-versions-of-tflm), or measure", is_asked_for=True),
    Kind("routines-unchecked", UNVERIFIED, "A layer, or other code, may reach a trapped routine",
         "List every model, and let the gate [run the firmware](shrink.md#other-versions-of-tflm)",
         is_asked_for=True),
    Kind("not-run", UNVERIFIED, "The firmware [could not be run](run.md#what-can-be-run)",
         "Measure on its library", is_gap=True),
    Kind("setup-not-followed", UNVERIFIED, "The run did not see the resolver or the arena's size",
         "Make the interpreter in one function, from constants", is_gap=True),
    Kind("run-needs-hardware", UNVERIFIED, "`AllocateTensors` uses a peripheral",
         "Compare with the device"),
    Kind("unproven", UNVERIFIED, "The run went wrong, but [perhaps through a guess](run.md#proof-and-doubt)",
         "Mend what the item names, or try the device", is_gap=True),
    Kind("invoke-not-run", UNVERIFIED, "The boot did not reach `Invoke`, or could not run it to its end",
         "Try it on the device"),
    Kind("stack-tight", UNVERIFIED, "The stack does not clear an estimate of its depth",
         "Give it the size that the item names"),
    Kind("stack-not-found", UNVERIFIED, "The link does not show which stack inference uses",
         "Give the model [its `stack`](measure.md#the-stack)"),
    Kind("stack-unmeasured", UNVERIFIED, "The model has a `stack`, but nothing was measured",
         "Let the gate [run the firmware](run.md)", is_asked_for=True),
    Kind("forecast-differs", UNVERIFIED, "The forecast is for another build",
         "[Calibrate](forecast.md#tables) your own"),
    Kind("forecast-partial", UNVERIFIED, "The forecast leaves something out",
         "Calibrate, or link and check"),
)}
# fmt: on

ACCEPTABLE = tuple(kind.name for kind in KINDS.values() if kind.outcome == UNVERIFIED)
OF_LIMITS = tuple(kind.name for kind in KINDS.values() if kind.is_of_limit)
OVERFLOWS = ("region-overflow", "bank-overflow", "board-overflow", "arena-over-bank")
GAPS = tuple(kind.name for kind in KINDS.values() if kind.is_gap)
