"""The lus compiler."""
