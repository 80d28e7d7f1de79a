"""Word links: a `Ragged` of `LINK` with a row for each sentence pair, sorted by source position."""

import numpy as np

LINK = np.dtype([("source", np.uint8), ("target", np.uint8)])
MAX_SENTENCE_LENGTH = 255  # the longest sentence whose positions a link can hold
