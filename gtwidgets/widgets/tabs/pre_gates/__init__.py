"""The Pre-gates tab."""
