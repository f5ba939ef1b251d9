"""The `lusc` command: one module a subcommand."""
