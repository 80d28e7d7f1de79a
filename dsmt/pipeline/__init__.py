"""Training a model from text, in stages."""
