"""GatingTree: counting, growth, tests, overlap and the forest."""
