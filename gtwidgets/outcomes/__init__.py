"""What is compared, and how its labels may move between samples."""
