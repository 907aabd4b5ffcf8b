"""The search-wide test, effects and findings."""
