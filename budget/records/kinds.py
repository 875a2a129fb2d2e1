"""The kinds of failure and of unverified item. Users accept them by name, so none is ever renamed."""

FAILED = (
    "limit",
    "region-overflow",
    "board-overflow",
    "arena-over-bank",
    "arena-too-small",
    "other-model",
    "other-tflm",
    "stack-too-small",
    "overrun",
    "outputs-differ",
    "kernel-missing",
    "model-refused",
    "unsafe-plan",
    "routine-missing",
    "stale-file",
    "strict",
)
# The report's table of limits shows these too.
OF_LIMITS = ("limit-not-checked", "no-baseline")
UNVERIFIED = (
    *OF_LIMITS,
    "arena-not-found",
    "arena-guessed",
    "model-differs",
    "arena-not-computed",
    "tflm-version",
    "tflm-build",
    "tflm-missing",
    "rule-unchecked",
    "kernel-fault",
    "not-run",
    "setup-not-followed",
    "run-needs-hardware",
    "arena-on-heap",
    "arena-not-reserved",
    "overlap-unchecked",
    "routines-unchecked",
    "stack-not-found",
    "forecast-differs",
    "forecast-partial",
)
