"""A Study, and the review of its thresholds."""
