"""Cuts from values: estimated, or as users give them."""
