"""Discriminative phrase-based machine translation."""
