"""The live explorers."""
