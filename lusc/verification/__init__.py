"""Runs a node two ways over the same inputs, and finds where they first differ."""
