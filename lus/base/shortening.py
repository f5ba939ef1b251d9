"""Users' text, cut down to fit in a message."""

LONGEST_QUOTE = 40


def shortened(text: str, limit: int) -> str:
    """Cuts a text to at most `limit` characters, the last of which then says so."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def quoted(text: str) -> str:
    """Puts a text between backquotes, without the end of a long one."""
    return f"`{shortened(text, LONGEST_QUOTE)}`"
