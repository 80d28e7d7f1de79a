"""A distortion limit that suits a language pair, read off its word links."""

import numpy as np

from dsmt.core.ragged import Array, Ragged

_SHARE_OF_JUMPS, _HEADROOM = 0.99, 1.5
_LEAST, _MOST = 6, 24
_ACCIDENTS = 0.001  # the share of links that go backwards in a text that never reorders
_SAMPLE = 50_000


def backward_share(links: Ragged) -> float:
    """How often the next target word is linked to an earlier source word."""
    steps = _steps(links)
    return np.count_nonzero(steps < 0) / max(len(steps), 1)


def derive_distortion_limit(links: Ragged) -> int:
    """Room for nearly every jump between the links of consecutive target words.

    The headroom is for phrases: one that leaves a gap must also end within the limit of it.
    """
    steps = _steps(links)
    if np.count_nonzero(steps < 0) + 1 < _ACCIDENTS * len(steps):
        return 0
    usual = np.quantile(np.abs(steps - 1), _SHARE_OF_JUMPS) if len(steps) else 0
    return int(np.clip(round(_HEADROOM * usual), _LEAST, _MOST))


def _steps(links: Ragged) -> Array:
    """In a sample of the pairs, the moves along the source between consecutive target links."""
    links = links.take(np.arange(0, links.size, max(1, links.size // _SAMPLE)))
    pairs = np.repeat(np.arange(links.size), links.lengths)
    order = np.lexsort((links.values["source"], links.values["target"], pairs))
    return np.diff(links.values["source"][order].astype(np.int64))[np.diff(pairs) == 0]
