"""Running a node: the reference interpreter, and building and calling native code."""
