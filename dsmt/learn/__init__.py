"""Training on the bitext: targets, update rules and one loop."""
