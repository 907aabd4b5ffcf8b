"""What the user has chosen in the explorer, and what follows from it."""
