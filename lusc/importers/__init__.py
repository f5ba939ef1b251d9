"""Trained models as lus nodes."""
