"""The shortest gate that sorts a population."""
