"""Provisional clean-up gates for raw events. Nothing here sees the groups."""
