"""The explorer of decision trees."""
