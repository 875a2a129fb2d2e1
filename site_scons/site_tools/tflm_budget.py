"""The tool under a name that SCons can find: ``Environment(tools=["tflm_budget"])``.

It cannot be called budget.py. SCons would put it in the place of the package.
"""

from budget import exists, generate

__all__ = ["exists", "generate"]
