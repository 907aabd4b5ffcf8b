"""FlowJo workspaces, in and out."""
