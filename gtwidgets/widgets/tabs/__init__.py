"""The explorer's bar and tabs."""
