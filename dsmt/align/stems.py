"""Crude stems, so that the forms of a word share their statistics.

>>> stem_of("Présidente", 5), stem_of("1999,50", 5)
('presi', '1999,50')
"""

import re
import unicodedata

import numpy as np

from dsmt.core.ragged import Array
from dsmt.text.vocabulary import Vocabulary

# Of Latin, Greek and Cyrillic; not the vowels of Indic scripts.
_ACCENT = re.compile("[\u0300-\u036f]")
_DIGIT = re.compile(r"\d")


def stem_of(word: str, length: int) -> str:
    """The first letters of a word, without case or accents. Numbers are kept whole."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))
    return bare if _DIGIT.search(bare) else unicodedata.normalize("NFC", bare)[:length]


def shared_stems(source: Vocabulary, target: Vocabulary, length: int) -> tuple[Array, Array]:
    """Each word's stem id. The languages share one numbering, so equal ids are equal spellings."""
    stems = Vocabulary().ids
    source_stems, target_stems = (
        np.array([stems[stem_of(word, length)] for word in vocabulary.words], np.int32)
        for vocabulary in (source, target)
    )
    return source_stems, target_stems
