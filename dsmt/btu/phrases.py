"""Phrase tables from a word-aligned bitext (Koehn, Och and Marcu 2003).

>>> import numpy as np
>>> from dsmt.align.links import LINK
>>> source, target = Ragged.from_rows([[3, 4], [3]]), Ragged.from_rows([[6, 5], [5]])
>>> links = Ragged.from_rows([[(0, 1), (1, 0)], [(0, 0)]], LINK)
>>> counts = extract_phrases(source, target, links, np.array([0, 1]), TableSettings())
>>> sorted(counts.table().counts.tolist()), counts.table(held_out=[0]).counts.tolist()
([1.0, 1.0, 2.0], [1.0])
"""

from pathlib import Path

from dsmt.btu.blocks import BlockExtractor
from dsmt.btu.estimation import UnitCounts
from dsmt.btu.extraction import PhraseExtractor
from dsmt.btu.instances import Extractor, checked_bitext
from dsmt.btu.rules import RuleExtractor
from dsmt.btu.settings import TableSettings
from dsmt.core.ragged import Array, Ragged


def extract_phrases(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    folds: Array,
    settings: TableSettings,
    jobs: int = 1,
    scratch: Path | None = None,
) -> UnitCounts:
    """Extract every unit once; the result's `table` method gives any fold's table.

    `scratch` is a folder in which instances and tables are kept instead of in memory.
    """
    bitext, rules = checked_bitext(source, target, links, folds), settings.rules
    extractor: Extractor
    if rules:
        extractor = RuleExtractor(bitext, settings, rules)
    else:
        extractor = (BlockExtractor if settings.blocks else PhraseExtractor)(bitext, settings)
    return UnitCounts(extractor, settings, jobs, scratch)
