"""Explanations, plots and experiment tables."""
