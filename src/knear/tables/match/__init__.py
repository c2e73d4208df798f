"""Matching the rows of tables."""
