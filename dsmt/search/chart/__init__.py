"""Translation by parsing with hierarchical rules (Chiang 2007)."""
