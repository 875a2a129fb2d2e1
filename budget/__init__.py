"""Op resolver, exact arena size and Flash/SRAM budgets for TensorFlow Lite Micro firmware.

The package is also an SCons tool: ``env.Tool(budget.generate)``. The workflows are in `budget.api`.
"""

__version__ = "0.2.0"
__all__ = ["__version__", "exists", "generate"]


def generate(env: object) -> None:
    """Add the builders to an SCons environment."""
    from budget.scons import add_builders

    add_builders(env)


def exists(env: object) -> bool:
    """Tell SCons that the tool can be used: it needs no program of its own."""
    return True
