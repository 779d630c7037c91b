"""Predictions from a finished run."""
