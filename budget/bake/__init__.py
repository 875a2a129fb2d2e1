"""Bake a model."""
