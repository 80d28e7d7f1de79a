"""Arrays, hashing, heaps, compilation and threads. Knows nothing of translation."""
