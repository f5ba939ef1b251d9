"""What users see: diagnostics, clocks, graphs, chronograms and plots."""
