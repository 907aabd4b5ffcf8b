"""Counts of gates by sample. Nothing here knows the groups."""
