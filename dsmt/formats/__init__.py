"""Files of pairs, glossaries and tags; documents in and out."""
