"""Searching for translations that begin with what a person has typed (Wuebker et al. 2016).

Until a hypothesis has produced the prefix, only the options that continue it fit. The table may
have none, so each source word also has *improvised* options, made for this prefix alone: some of
the prefix's words, or none at all. Those are dear, but they let every hypothesis go on.
"""

from typing import NamedTuple

import numpy as np

from dsmt.core.compile import inline
from dsmt.core.ragged import Array

IMPROVISED = -4  # the unit of such an option
LONGEST_IMPROVISED = 3
UNFINISHED = -1  # in a prefix, a last word of which only the beginning is known
IMPROVISATION = np.dtype(
    [
        ("score", np.float64),  # what it costs more than its source word's best option
        ("source", np.int32),  # the position of the word that it translates
        ("size", np.int32),
        ("link", np.int32),  # which of its words that is linked to, unless it has none
        ("words", np.int32, LONGEST_IMPROVISED),
    ],
    align=True,
)
_LEFT_OVER = -50.0  # the score of each word of the prefix that a finished hypothesis lacks


class Prefix(NamedTuple):
    words: Array = np.empty(0, np.int32)
    endings: Array = np.empty(0, np.bool_)  # for each target id, whether it may be UNFINISHED
    improvisations: Array = np.empty(0, IMPROVISATION)  # by source position
    # [n]: the least that producing n words loses against the future cost. Every hypothesis must pay
    # that sooner or later, so it is given back, lest those that put it off lead the stack.
    losses: Array = np.empty(0)
    states: Array = np.empty((0, 0), np.int32)  # [n, LM], scratch

    @classmethod
    def of(cls, words: Array, endings: Array, improvisations: Array, lms: int) -> Prefix:
        room = len(words) + 2
        return cls(words, endings, improvisations, np.empty(room), np.empty((room, lms), np.int32))


@inline
def continues(prefix: Prefix, produced: int, words: Array, is_improvised: bool) -> bool:
    """Whether an option's `words` may follow so many words of the prefix."""
    waiting = len(prefix.words) - produced
    if is_improvised and max(len(words), 1) > waiting:
        return False
    for position in range(min(len(words), waiting)):
        word, wanted = words[position], prefix.words[produced + position]
        if word != wanted and not (wanted == UNFINISHED and prefix.endings[word]):
            return False
    return True


@inline
def progress_score(prefix: Prefix, produced: int, words: int, is_last: bool) -> float:
    """What a hypothesis is given for producing so many `words` more, or for ending."""
    length = len(prefix.words)
    if is_last:
        return _LEFT_OVER * (length - produced)
    return prefix.losses[min(produced + words, length)] - prefix.losses[produced]
