"""Zens et al.'s (2007) training criteria, maximised by Downhill Simplex (Nelder and Mead 1965).

Each is a function of the posterior over a sentence's candidates, and so of the weights' scale too:

``sentence-likelihood``  the log posterior of the candidates with the most gain
``ngram-likelihood``     the log posterior of the reference's n-grams, each order on its own
``sentence-bleu``        the expected sentence-level gain
``ngram-bleu``           the corpus score of the expected n-gram counts and lengths

Matches are clipped before the expectation is taken, which lets the last serve chrF and TER too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array, vstack

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged, ranges
from dsmt.metrics.bleu import ORDER
from dsmt.tune.problem import Problem
from dsmt.tune.settings import CriterionName, SimplexSettings

Criterion = Callable[[Array], float]  # of every candidate's posterior; higher is better

SHARPNESS = 3.0  # the length of the weights at the first vertex
EDGE = 1.0  # of the first simplex
_TINY = 1e-30  # a posterior that has underflowed


def simplex(
    problem: Problem, settings: SimplexSettings, random: np.random.Generator, jobs: int
) -> Array:
    criterion, size = CRITERIA[settings.criterion](problem), len(problem.current)

    def loss(weights: Array) -> float:
        return -criterion(np.exp(problem.log_posterior(problem.scores(weights))))

    axes = np.linalg.qr(random.standard_normal((size, size))).Q  # new ones in every round
    vertices = SHARPNESS * problem.current + EDGE * np.vstack([np.zeros(size), axes])
    options = {"initial_simplex": vertices, "maxfev": settings.evaluations * size}
    return minimize(loss, vertices[0], method="Nelder-Mead", options=options).x


def sentence_likelihood(problem: Problem) -> Criterion:
    gains = problem.gains()
    oracles = gains == problem.spread_lists(gains[problem.best(gains)])
    return lambda chances: np.log(problem.sum_lists(chances * oracles) + _TINY).mean()


def ngram_likelihood(problem: Problem) -> Criterion:
    """An n-gram's posterior is its expected count over that of all n-grams of its order. Those
    that no candidate has are left out."""
    pool, orders = problem.pool, []
    yields = Ragged.concatenate([kbest.yields for kbest in pool.lists.values()])
    references = Ragged.concatenate(pool.references)
    sentences = np.arange(problem.sentences)
    owners = problem.spread_lists(sentences)
    reference_owners = np.repeat(sentences, [each.size for each in pool.references])
    for order in range(1, ORDER + 1):
        orders.append(_reference_ngrams(yields, owners, references, reference_owners, order))
    counts = vstack([matrix for matrix, _, _ in orders], format="csr")
    wanted = np.concatenate([times for _, times, _ in orders])
    wanted_of = np.stack([total for _, _, total in orders])  # [order, sentence]
    proposed = np.maximum(problem.lengths - np.arange(ORDER)[:, None], 0.0)  # [order, candidate]

    def criterion(chances: Array) -> float:
        found = np.sum(wanted * np.log(counts @ chances + _TINY))
        normaliser = np.sum(wanted_of * np.log(problem.sum_lists(proposed * chances) + _TINY))
        return (found - normaliser) / problem.sentences

    return criterion


def sentence_bleu(problem: Problem) -> Criterion:
    gains = problem.gains()
    return lambda chances: np.einsum("c,c", chances, gains) / problem.sentences


def ngram_bleu(problem: Problem) -> Criterion:
    columns, score = np.ascontiguousarray(problem.statistics.T), problem.pool.metric.score
    return lambda chances: 100 * float(score(np.einsum("kc,c->k", columns, chances)))


CRITERIA: dict[CriterionName, Callable[[Problem], Criterion]] = {
    "sentence-likelihood": sentence_likelihood,
    "ngram-likelihood": ngram_likelihood,
    "sentence-bleu": sentence_bleu,
    "ngram-bleu": ngram_bleu,
}


def _reference_ngrams(
    yields: Ragged, owners: Array, references: Ragged, reference_owners: Array, order: int
) -> tuple[Any, Array, Array]:
    """For the n-grams that a sentence's references share with its candidates: their counts
    [n-gram, candidate], their counts in the references, and the sum of those for each sentence."""
    keys, rows = _ngrams(references, reference_owners, order)
    keys, first, wanted = np.unique(keys, return_index=True, return_counts=True)
    proposed, candidates = _ngrams(yields, owners, order)
    places = np.searchsorted(keys, proposed)
    hits = np.append(keys, 0)[places] == proposed
    cells = places[hits], candidates[hits]
    counts = csr_array((np.ones(hits.sum()), cells), shape=(len(keys), yields.size))
    wanted = wanted * (np.diff(counts.indptr) > 0)
    return counts, wanted, np.bincount(reference_owners[rows[first]], wanted, owners[-1] + 1)


def _ngrams(rows: Ragged, owners: Array, order: int) -> tuple[Array, Array]:
    """A fingerprint of each n-gram together with its row's owner, and its row."""
    counts = np.maximum(rows.lengths - order + 1, 0)
    row, starts = np.repeat(np.arange(rows.size), counts), ranges(rows.offsets[:-1], counts)
    items = np.column_stack([owners[row], *(rows.values[starts + n] for n in range(order))])
    return fingerprints(Ragged.from_matrix(items.astype(np.int32))), row
