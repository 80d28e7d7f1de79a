"""Translation metrics as additive statistics, and the gains built on them."""
