"""What users see. Diagnostics, clocked IR and traces enter, and text, graphs and plots leave.

Start with `terminal.py`, whose styled lines most views produce, and then `diagnostics.py`.
`clocks.py` and `graph.py` show a program; `chronogram.py` and `plot.py` show a run.
"""
