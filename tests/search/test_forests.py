"""The algorithms over forests, against enumeration of random hypergraphs."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from dsmt.core.ragged import Ragged
from dsmt.features.weights import NAME, SparseVector
from dsmt.metrics.bleu import bleu_statistics
from dsmt.metrics.gains import make_gain
from dsmt.search.decision import DecisionSettings, decide
from dsmt.search.forest import EDGE, LEFT, NONE, RIGHT, Forest
from dsmt.search.inside_outside import edge_posteriors, inside_scores, log_partition
from dsmt.search.kbest import k_best
from dsmt.search.ngrams import ngram_keys, ngrams_of, with_ngrams
from dsmt.search.reranking import rerank_forest


def random_forest(seed, nodes=5):
    random, edges, sides = np.random.default_rng(seed), [], []
    for head in range(nodes):
        for _ in range(2):
            tails = random.integers(head, size=random.integers(1, 3)).tolist() if head else []
            words = random.integers(3, 6, random.integers(not tails, 3)).tolist()
            sides.append(random.permutation([*words, *[LEFT, RIGHT][: len(tails)]]).tolist())
            edges.append((head, *[*tails, NONE, NONE][:2], len(edges), random.normal()))
    return Forest(np.array(edges, EDGE), Ragged.from_rows(sides), nodes, nodes - 1)


def derivations(forest, node):
    """Each derivation of a node, as (score, yield, edges)."""
    if node == NONE:
        return [(0.0, (), ())]
    found = []
    for number, (head, left, right, side, score) in enumerate(forest.edges.tolist()):
        pairs = (
            product(derivations(forest, left), derivations(forest, right)) if head == node else []
        )
        for one, other in pairs:
            slots = {LEFT: one[1], RIGHT: other[1]}
            words = sum((slots.get(s, (s,)) for s in forest.sides.row(side).tolist()), ())
            found.append((score + one[0] + other[0], words, (number, *one[2], *other[2])))
    return found


def ngram_counts(words):
    return Counter(words[i : i + n] for n in range(1, 5) for i in range(len(words) - n + 1))


def spelt(ngrams):
    return Counter(tuple(word for word in row if word >= 0) for row in ngrams.tolist())


@pytest.fixture(params=range(6))
def case(request):
    forest = random_forest(request.param, nodes=4)
    every = derivations(forest, forest.goal)
    scores = np.array([score for score, *_ in every])
    return forest, every, np.exp(scores - logsumexp(scores))


def test_k_best_of_a_hypergraph(case):
    forest, every, _ = case
    expected = sorted((score for score, *_ in every), reverse=True)
    assert k_best(forest, 10_000, distinct=False).scores == pytest.approx(expected[:10_000])


def test_inside_outside(case):
    forest, every, chances = case
    assert inside_scores(forest, 0.5)[forest.goal] == pytest.approx(
        logsumexp([0.5 * d[0] for d in every])
    )
    uses = [np.bincount(edges, minlength=len(forest.edges)) for *_, edges in every]
    assert edge_posteriors(forest) == pytest.approx(chances @ np.array(uses))


def test_a_split_forest_has_the_same_derivations_and_knows_their_ngrams(case):
    forest, every, _ = case
    expanded = with_ngrams(forest, 1.0, least=0.0)
    assert log_partition(expanded.forest) == pytest.approx(log_partition(forest))
    found = k_best(expanded.forest, 200, distinct=False)
    assert len(found.scores) == min(200, len(every))
    for words, edges in zip(found.yields.rows(), found.edges.rows()):
        expected = ngram_counts(tuple(words.tolist()))
        assert spelt(expanded.ngrams.take(edges).values) == spelt(ngrams_of(words)) == expected


def test_pruning_a_split_forest_keeps_the_best_derivation(case):
    forest, every, _ = case
    assert k_best(with_ngrams(forest, 1.0, least=2.0).forest, 1).scores == pytest.approx(
        max(every)[0]
    )


def test_the_sum_rule_finds_the_most_probable_string(case):
    forest, every, chances = case
    totals = Counter()
    for (_, words, _), chance in zip(every, chances):
        totals[words] += chance
    chosen = decide(forest, DecisionSettings(rule="sum", kbest=10_000, sharpness=1), nat=1.0)
    assert totals[tuple(chosen.yields.row(0).tolist())] == pytest.approx(max(totals.values()))


def test_mbr_has_the_most_expected_bleu(case):
    forest = case[0]
    listed = k_best(forest, 20)
    chances = np.exp(listed.scores - logsumexp(listed.scores))

    def expected_bleu(words):
        rows = [Ragged.from_rows([row.tolist()]) for row in (words, *listed.yields.rows())]
        gains = [make_gain("smoothed")(bleu_statistics(rows[0], row), 0)[0] for row in rows[1:]]
        return chances @ (gains / listed.yields.lengths)

    chosen = decide(forest, DecisionSettings(rule="mbr", kbest=20, sharpness=1), nat=1.0)
    best = max(map(expected_bleu, listed.yields.rows()))
    assert expected_bleu(chosen.yields.row(0)) == pytest.approx(best)


@pytest.mark.parametrize("rule", ["mbr", "lattice-mbr"])
def test_mbr_prefers_the_consensus_to_a_lone_best(rule):
    sides = [[9, 8, 7, 6, 5], [3, 4, 5, 6, 7], [3, 4, 5, 6, 8], [2, 4, 5, 6, 7]]
    edges = [(0, NONE, NONE, side, -0.1 * side) for side in range(4)]
    forest = Forest(np.array(edges, EDGE), Ragged.from_rows(sides), 1, 0)
    chosen = decide(forest, DecisionSettings(rule=rule), nat=1.0)
    assert (chosen.yields.row(0).tolist(), chosen.scores[0]) == (sides[1], pytest.approx(-0.1))


def test_forest_reranking_adds_each_ngram_s_weight(case, monkeypatch):
    monkeypatch.setattr("dsmt.search.reranking.LEAST_POSTERIOR", 0.0)
    forest, every, _ = case
    liked = np.array([[-1, -1, 3, 4], [-1, 5, 3, 3], [4, 5, 4, 3]], np.int32)
    weights = SparseVector(ngram_keys(liked), np.array([0.5, 1, -2], np.float32), np.empty(0, NAME))
    best = rerank_forest(forest, 1.0, np.arange(6, dtype=np.int32)[:, None], weights.table(), 1)

    def bonus(words):
        counts = ngram_counts(tuple(words))
        return 0.5 * counts[3, 4] + counts[5, 3, 3] - 2 * counts[4, 5, 4, 3]

    expected = max(score + bonus(words) for score, words, _ in every)
    assert best.scores[0] + bonus(best.yields.values.tolist()) == pytest.approx(expected)
