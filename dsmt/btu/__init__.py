"""Basic translation units (phrase pairs, rules or blocks): their extraction, scores and tables."""
