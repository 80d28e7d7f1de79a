"""Files to sentences to ids, and back."""
