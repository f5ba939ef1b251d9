"""Runs a node two ways over the same inputs, and finds where they first differ.

Two runners and chunks of input enter, and a `Difference` or none leaves. Start at `lockstep`.
"""
