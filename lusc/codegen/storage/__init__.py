"""Where each value lives: which share a buffer, and where the buffers lie in `N_state`."""
