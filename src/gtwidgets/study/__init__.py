"""Studies: samples, events, thresholds, compensation and pre-gates."""
