"""The kinds of limit, each with the function that finds the figure which it holds."""

from budget.limits.growth import growth_usage
from budget.limits.judge import LimitKind
from budget.limits.region import region_usage
from budget.limits.run import RUN_KINDS
from budget.limits.size import size_usage

KINDS = {
    "size": LimitKind(size_usage),
    "region": LimitKind(region_usage),
    "growth": LimitKind(growth_usage),
    **RUN_KINDS,
}
