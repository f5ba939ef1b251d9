"""From the IR to C."""
