"""BLEU, chrF and TER behind one interface, as objectives for tuning.

Each is a function of statistics that add up over sentences, so a tuner can swap one sentence's
translation and rescore the corpus at once. Every score is a fraction and higher is better: TER
appears as 1 - TER. The statistics of TER (Snover et al. 2006) are sacrebleu's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
lazy from sacrebleu.metrics import TER

from dsmt.core.ragged import Array, Ragged
from dsmt.metrics.bleu import bleu, bleu_statistics
from dsmt.metrics.chrf import chrf, chrf_statistics

MetricName = Literal["bleu", "chrf", "ter"]
Spell = Callable[[Array], str]  # word ids to text


class Metric(NamedTuple):
    name: MetricName
    statistics: Callable[[Ragged, Ragged], Array]  # one sentence's hypotheses, references -> [k, :]
    score: Callable[[Array], Array]  # summed statistics [..., :] -> [...]


def make_metric(name: MetricName, spell: Spell, max_ratio: float | None = None) -> Metric:
    """`max_ratio` limits the length that chrF rewards."""
    if name == "bleu":
        return Metric(name, bleu_statistics, bleu)
    if name == "chrf":
        return Metric(name, partial(_chrf_statistics, spell), partial(chrf, max_ratio=max_ratio))

    return Metric(name, partial(_text_statistics, TER(), spell), one_minus_ter)


def one_minus_ter(statistics: Array) -> Array:
    """Rows hold the number of edits and the mean reference length."""
    edits, length = np.moveaxis(statistics, -1, 0)
    return 1 - np.where(length > 0, edits / np.where(length > 0, length, 1), edits > 0)


def _chrf_statistics(spell: Spell, hypotheses: Ragged, references: Ragged) -> Array:
    def words_of(ids: Array) -> list[str]:
        return list(map(spell, ids[:, None]))

    return chrf_statistics(hypotheses, references, words_of)


def _text_statistics(scorer: Any, spell: Spell, hypotheses: Ragged, references: Ragged) -> Array:
    # sacrebleu has no public API for a segment's statistics; its bootstrap makes these calls.
    (wanted,) = scorer._cache_references([[spell(ids)] for ids in references.rows()])
    texts = [scorer._preprocess_segment(spell(ids)) for ids in hypotheses.rows()]
    return np.array([scorer._compute_segment_statistics(text, wanted) for text in texts], float)
