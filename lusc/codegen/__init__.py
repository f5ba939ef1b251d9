"""Step functions to C."""
