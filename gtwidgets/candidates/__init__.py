"""The gates that the wider search tries, and their counts. Nothing here knows the groups."""
