"""Seeing and adjusting a gate for a population."""
