"""Public corpora, their splits, and the toy grammar."""
