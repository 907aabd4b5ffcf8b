"""Figures of decision trees."""
