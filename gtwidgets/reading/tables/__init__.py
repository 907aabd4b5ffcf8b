"""Readers of tables: cells, sheets and thresholds."""
