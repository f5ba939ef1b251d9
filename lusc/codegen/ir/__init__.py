"""The back end's own form of a program: flat arrays, strided views and loop nests."""
