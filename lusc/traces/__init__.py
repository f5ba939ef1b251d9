"""A node's inputs and outputs as files. They pass in chunks, so no trace is ever held whole."""
