"""Fitting, scoring, explaining and saving a model of a table."""
