"""One sample: where its events come from, its panel, and its cells inside pre-gates."""
