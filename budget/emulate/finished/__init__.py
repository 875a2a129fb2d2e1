"""Runs the TFLM inside a finished firmware, with the resolver, the models and the arenas that it has."""
