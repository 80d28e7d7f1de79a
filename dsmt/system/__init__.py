"""Recipes, the training pipeline, the model directory and the translator."""
