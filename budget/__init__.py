"""Op resolver, exact arena size and Flash/SRAM budgets for TensorFlow Lite Micro firmware."""

__version__ = "0.1.0"
