"""Traces: the files from which a node's inputs come, and to which its outputs go.

`reading.py` opens input files as sources, and `feed.py` joins those into chunks of cycles.
`playing.py` runs an instance over the chunks, and `writing.py` opens the files that take them.
Logs with timestamps go through `logs.py` and `joining.py` on their way into the feed.
Each format has modules of its name. Start with `chunk.py`, then `feed.py`.
"""
