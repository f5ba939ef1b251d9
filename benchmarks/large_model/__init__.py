"""What models of 200 MB take to import, compile and first run."""
