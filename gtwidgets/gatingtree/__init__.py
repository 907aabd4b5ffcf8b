"""The GatingTree: growth, pruning and overlap."""
