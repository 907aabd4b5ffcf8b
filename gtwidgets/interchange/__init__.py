"""FlowJo workspaces and Gating-ML, in and out."""
