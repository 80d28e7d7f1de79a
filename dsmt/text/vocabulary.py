"""Words to ids and back. Only ids are reserved, so a literal ``<s>`` is an ordinary word.

>>> vocabulary = Vocabulary()
>>> ids = vocabulary.add([["the", "<s>", "tag"]])
>>> ids.row(0).tolist(), vocabulary.encode([["the", "zorblat"]]).row(0).tolist()
([3, 4, 5], [3, 0])
"""

from collections.abc import Iterable, Sequence

import numpy as np

from dsmt.core.ragged import Array, Ragged, offsets_of

UNKNOWN, START, END = 0, 1, 2
RESERVED = ("<unk>", "<s>", "</s>")  # how the reserved ids are shown


class _Numbering(dict[str, int]):
    """Gives the next id to a word that it lacks."""

    def __init__(self, words: list[str]) -> None:
        super().__init__(zip(words[len(RESERVED) :], range(len(RESERVED), len(words))))
        self.words = words

    def __missing__(self, word: str) -> int:
        self[word] = len(self.words)
        self.words.append(word)
        return self[word]


class Vocabulary:
    """Numbers words in order of first appearance, after the reserved ids."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = [*RESERVED, *words]
        self.ids = _Numbering(self.words)  # ids[word] adds the word; ids.get(word) does not

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self.ids

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return Vocabulary, (self.words[len(RESERVED) :],)

    def add(self, sentences: Iterable[Sequence[str]]) -> Ragged:
        """Encode sentences, giving new words new ids. Holds one sentence's strings at a time."""
        lengths: list[int] = []

        def tokens() -> Iterable[str]:
            for sentence in sentences:
                lengths.append(len(sentence))
                yield from sentence

        values = np.fromiter(map(self.ids.__getitem__, tokens()), np.int32)
        return Ragged(values, offsets_of(lengths))

    def encode(self, sentences: Iterable[Sequence[str]]) -> Ragged:
        """Encode sentences, with `UNKNOWN` for new words."""
        return Ragged.from_rows([self.ids.get(word, UNKNOWN) for word in s] for s in sentences)

    def decode(self, ids: Array) -> list[str]:
        return [self.words[word] for word in ids.tolist()]
