"""Decoders, each of which returns a forest, and the algorithms over forests."""
