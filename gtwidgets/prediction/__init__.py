"""Predict a sample's outcome from its gates."""
