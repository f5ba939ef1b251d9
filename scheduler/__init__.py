"""Causality, inlining, ordering by clock, and lowering to step functions."""
