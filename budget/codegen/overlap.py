"""The check that a model whose plan overlaps tensors is compiled for the kernels that allow it."""

from budget.tflm.backends.leads import Traced


def overlap_check(name: str, facts: Traced | None) -> str:
    """No macro turns it off: with other kernels the model would give wrong answers, and no error."""
    if facts is None:
        return ""
    condition = facts.condition.replace(" && ", " && \\\n      ")
    return f"""
/* This model's plan lets outputs overwrite inputs, in an order that only some kernels keep to. */
#if !({condition})
#error "{name}: the overlapped plan is only for {facts.build}. Build it so, or turn 'overlap' off."
#endif
"""
