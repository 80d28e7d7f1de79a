"""One sentence pair's word links, drawn as a grid with the phrase pairs that they allow."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.btu.extraction import PhraseExtractor
from dsmt.btu.instances import checked_bitext
from dsmt.btu.settings import TableSettings
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Ragged
from dsmt.model.recipe import validated
from dsmt.report.layout import text_width
from dsmt.report.pages import Picture, render


class PhrasePair(NamedTuple):
    source: range
    target: range


class Alignment(list[tuple[int, int]]):
    """A list of (source position, target position) that knows its words.

    >>> print(Alignment([(0, 0), (1, 2), (2, 1)], ["lo", "cano", "nero"], ["the", "black", "dog"]))
    ■ · ·  lo
    · · ■  cano
    · ■ ·  nero
    the black dog
    """

    def __init__(
        self, links: Iterable[tuple[int, int]], source: Sequence[str], target: Sequence[str]
    ) -> None:
        super().__init__(links)
        self.source, self.target = source, target

    def phrase_pairs(self, max_length: int = 7) -> list[PhrasePair]:
        """The pairs of spans that training would extract, of up to `max_length` words a side."""
        lengths = len(self.source), len(self.target)
        if max(lengths) > MAX_SENTENCE_LENGTH:
            raise DsmtError(f"A side may have at most {MAX_SENTENCE_LENGTH} words.")
        for link in self:
            if not all(0 <= position < length for position, length in zip(link, lengths)):
                raise DsmtError(f"The link {link} lies outside the sentences, of {lengths} words.")
        settings = validated(TableSettings, {"max_length": max_length, "single_words": False})
        source, target = (Ragged.from_rows([range(length)]) for length in lengths)
        links = Ragged.from_rows([sorted(set(self))], LINK)
        extractor = PhraseExtractor(checked_bitext(source, target, links, np.zeros(1)), settings)
        boxes = extractor.instances(range(1))["origin"].tolist()
        return [PhrasePair(range(*box[1:3]), range(*box[3:5])) for box in boxes]

    def plot(self, max_length: int = 3) -> Picture:
        """The grid, with a frame round each phrase pair of up to `max_length` words a side."""
        left, top = (max(map(text_width, side), default=0) for side in (self.source, self.target))
        pairs = self.phrase_pairs(max_length) if max_length else []
        return Picture(render("grid.svg", alignment=self, pairs=pairs, left=left, top=top))

    def __str__(self) -> str:
        links, columns = set(self), range(len(self.target))
        rows = [
            " ".join("■" if (i, j) in links else "·" for j in columns) + f"  {word}"
            for i, word in enumerate(self.source)
        ]
        return "\n".join([*rows, " ".join(self.target)])

    def _repr_svg_(self) -> str:
        return self.plot().svg
