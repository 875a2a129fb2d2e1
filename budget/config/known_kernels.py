"""Whether the kernels of the settings are known, or only a default."""

from budget.config.settings import Config


def are_kernels_shown(config: Config) -> bool:
    """Whether the TFLM tree, the project or the link shows which kernels are built."""
    return any(fact.name == "kernels" for fact in config.read)


def are_kernels_known(config: Config) -> bool:
    """Whether the user has stated the kernels, or the build shows them."""
    return config.is_stated("kernels") or are_kernels_shown(config)


def kernels_hint(config: Config) -> str:
    """Return a sentence to add to advice that only works for known kernels, or "" if they are known."""
    return "" if are_kernels_known(config) else " Set 'kernels' first."
