"""`lusc profile`: a node and its inputs enter, and what it cost by clock and by line leaves.

Start with `on_board.py` or `on_host.py`. Each builds the C with the driver of its name, once as it
would be shipped, and once with the `LUS_SITE` marks in it counting.
"""
