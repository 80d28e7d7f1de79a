"""Raw text to tokens and back: tokenisation, truecasing, spacing and word classes."""
