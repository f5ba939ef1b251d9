"""Between text and IR: files go in and a module comes out, or the reverse.

Start with `loader.py`, which reads a file and its includes. `printer.py` writes IR back.
"""
