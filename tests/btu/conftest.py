import gzip
from itertools import islice

import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.btu.table import find_source
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Ragged
from dsmt.text.vocabulary import Vocabulary


@pytest.fixture(scope="session")
def units_of():
    """A table as a dictionary, once its layout has been checked."""

    def units_of(table):
        rows = [find_source(table.index, key) for key in fingerprints(table.sources)]
        assert rows == list(range(np.count_nonzero(table.index)))
        assert table.longest_source == table.sources.lengths.max(initial=0)
        assert table.longest_target == table.targets.lengths.max(initial=0)
        assert table.scores.dtype == table.reordering.dtype == table.counts.dtype == np.float32
        units, (scores, reordering) = {}, table.log_probabilities(np.arange(len(table.counts)))
        for row, source in enumerate(table.sources.rows()):
            group = range(*table.first_unit[row : row + 2])
            counts = table.counts[group.start : group.stop].tolist()
            assert counts and counts == sorted(counts, reverse=True)
            for unit in group:
                units[tuple(source.tolist()), tuple(table.targets.row(unit).tolist())] = {
                    "links": table.links.row(unit).tolist(),
                    "scores": scores[unit].tolist(),
                    "reordering": reordering[unit].tolist(),
                    "count": float(table.counts[unit]),
                }
        assert len(units) == len(table.counts)
        return units

    return units_of


@pytest.fixture(scope="session")
def multi30k(shared):
    """The first pairs of Multi30k with the links that Moses had, and the two vocabularies."""

    def head(name, size):
        with gzip.open(shared / name, "rt", encoding="utf-8") as file:
            return [line.split() for line in islice(file, size)]

    def multi30k(size):
        vocabularies, sides = (Vocabulary(), Vocabulary()), []
        for vocabulary, language in zip(vocabularies, ("de", "en")):
            sides.append(vocabulary.add(head(f"corpora/multi30k/tok/train.{language}.gz", size)))
        rows = head("reference/extraction/train.de-en.links.gz", size)
        links = [sorted(tuple(map(int, link.split("-"))) for link in row) for row in rows]
        return (*sides, Ragged.from_rows(links, LINK)), vocabularies

    return multi30k
