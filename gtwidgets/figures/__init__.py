"""Static figures, reports and the sort sheet."""
