"""Basic translation units: extract, count, score and look up phrase pairs and rules."""
