"""Integer division that rounds up, exactly at any size."""


def ceil_div(number: int, divisor: int) -> int:
    """Divides, and rounds up."""
    return -(-number // divisor)


def round_up(number: int, multiple: int) -> int:
    """Returns the least multiple that is not below a number."""
    return ceil_div(number, multiple) * multiple
