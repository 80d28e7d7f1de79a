"""Dense features, sparse templates and the weight vector."""
