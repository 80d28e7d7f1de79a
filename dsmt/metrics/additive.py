"""BLEU, chrF and TER behind one interface, as objectives for tuning.

Each is a function of statistics that add up over sentences, so a tuner can swap one sentence's
translation and rescore the corpus at once. Every score is a fraction and higher is better: TER
appears as 1 - TER. The statistics of chrF (Popović 2015) and TER (Snover et al. 2006) are
sacrebleu's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.metrics.bleu import bleu, bleu_statistics

MetricName = Literal["bleu", "chrf", "ter"]
Spell = Callable[[Array], str]  # word ids to text

CHRF_BETA = 2  # recall counts this many times as much as precision


class Metric(NamedTuple):
    name: MetricName
    statistics: Callable[[Ragged, Ragged], Array]  # one sentence's hypotheses, references -> [k, :]
    score: Callable[[Array], Array]  # summed statistics [..., :] -> [...]


def make_metric(name: MetricName, spell: Spell) -> Metric:
    if name == "bleu":
        return Metric(name, bleu_statistics, bleu)
    from sacrebleu.metrics import CHRF, TER

    scorer, score = (CHRF(beta=CHRF_BETA), chrf) if name == "chrf" else (TER(), one_minus_ter)
    return Metric(name, partial(_text_statistics, scorer, spell), score)


def chrf(statistics: Array) -> Array:
    """Rows hold, for each order in turn, the hypothesis', reference's and matching n-grams."""
    proposed, wanted, matched = (statistics[..., part::3] for part in range(3))
    present = (proposed > 0) & (wanted > 0)
    orders = present.sum(axis=-1)
    precision = _ratio(_ratio(matched * present, proposed).sum(axis=-1), orders)
    recall = _ratio(_ratio(matched * present, wanted).sum(axis=-1), orders)
    return _ratio((1 + CHRF_BETA**2) * precision * recall, CHRF_BETA**2 * precision + recall)


def one_minus_ter(statistics: Array) -> Array:
    """Rows hold the number of edits and the mean reference length."""
    edits, length = np.moveaxis(statistics, -1, 0)
    return 1 - np.where(length > 0, _ratio(edits, length), edits > 0)


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _text_statistics(scorer: Any, spell: Spell, hypotheses: Ragged, references: Ragged) -> Array:
    # sacrebleu has no public API for a segment's statistics; its bootstrap makes these calls.
    (wanted,) = scorer._cache_references([[spell(ids)] for ids in references.rows()])
    texts = [scorer._preprocess_segment(spell(ids)) for ids in hypotheses.rows()]
    return np.array([scorer._compute_segment_statistics(text, wanted) for text in texts], float)
