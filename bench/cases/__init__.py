"""The rows of bench/run.py. A peer is imported by the row that needs it, so any may be missing."""
