"""chrF (Popović 2015): the F-score of character n-grams, from statistics that add up.

A word with the right stem and the wrong ending earns most of its credit, where BLEU gives none. A
row of statistics holds, for each order in turn, the n-grams of the hypothesis, of the reference and
of both, as in sacrebleu.

>>> words = ["cat", "cats"]
>>> candidates, references = Ragged.from_rows([[0], [1]]), Ragged.from_rows([[1]])
>>> statistics = chrf_statistics(candidates, references, lambda ids: [words[id_] for id_ in ids])
>>> statistics[0, :6].tolist(), chrf(statistics).round(2).tolist()
([3.0, 4.0, 3.0, 2.0, 3.0, 2.0], [0.69, 1.0])
"""

from collections.abc import Callable

import numpy as np

from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.metrics.bleu import FIRST_MATCH, ngram_statistics

ORDER = 6
BETA = 2  # recall counts this many times as much as precision
_PROPOSED, _WANTED, _MATCHED = (slice(first, None, 3) for first in range(3))


def _characters(rows: Ragged, words_of: Callable[[Array], list[str]]) -> Ragged:
    """Rows of word ids as rows of code points, without spaces. Each distinct id is spelt once."""
    distinct, which = np.unique(rows.values, return_inverse=True)
    words = ["".join(word.split()) for word in words_of(distinct)]
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.int32)
    spelt = Ragged(codes, offsets_of(list(map(len, words)))).take(which)
    return Ragged(spelt.values, spelt.offsets[rows.offsets])


def chrf_statistics(
    hypotheses: Ragged, references: Ragged, words_of: Callable[[Array], list[str]]
) -> Array:
    """float64 [hypothesis, 3 * ORDER], from rows of word ids. Each takes its best reference."""
    count, words = hypotheses.size, hypotheses.values[: hypotheses.offsets[-1]]
    letters = _characters(Ragged.concatenate([hypotheses.with_values(words), references]), words_of)
    spelt = Ragged(letters.values, letters.offsets[: count + 1])
    each = [_statistics(spelt, letters.row(row)) for row in range(count, letters.size)]
    if len(each) == 1:
        return each[0]
    stacked = np.stack(each)
    return stacked[chrf(stacked).argmax(axis=0), np.arange(hypotheses.size)]


def chrf(statistics: Array, max_ratio: float | None = None) -> Array:
    """The chrF, from 0 to 1, of each row of statistics [..., 3 * ORDER].

    Since recall counts most, a poor system gains by saying too much. So output that is more than
    `max_ratio` times as long as the reference is penalised, as BLEU penalises short output.
    """
    proposed, wanted = statistics[..., _PROPOSED], statistics[..., _WANTED]
    present = (proposed > 0) & (wanted > 0)
    orders, matched = present.sum(axis=-1), statistics[..., _MATCHED] * present
    precision = _ratio(_ratio(matched, proposed).sum(axis=-1), orders)
    recall = _ratio(_ratio(matched, wanted).sum(axis=-1), orders)
    score = _ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall)
    if max_ratio is None:
        return score
    return score * np.exp(np.minimum(0, max_ratio - _ratio(proposed[..., 0], wanted[..., 0])))


def _statistics(hypotheses: Ragged, reference: Array) -> Array:
    counts = ngram_statistics(hypotheses, Ragged.from_matrix(reference[None]), ORDER)
    wanted = np.maximum(len(reference) - np.arange(ORDER), 0)
    statistics = np.empty((hypotheses.size, 3 * ORDER))
    statistics[:, _PROPOSED] = counts[:, FIRST_MATCH + ORDER :] * (wanted > 0)
    statistics[:, _WANTED] = wanted
    statistics[:, _MATCHED] = counts[:, FIRST_MATCH : FIRST_MATCH + ORDER]
    return statistics


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, np.inf)
