"""A trained system: its recipe, its directory, its memory and its translator."""
