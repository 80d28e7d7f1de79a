"""A line to tokens and back: kinds, case, spacing, word classes."""
