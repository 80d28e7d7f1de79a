from collections import Counter
from functools import cache

import numpy as np
import pytest

from dsmt.core.errors import DsmtError
from dsmt.learn.latent import Objective, parse_pairs
from dsmt.learn.likelihood import maximise
from tests import tiny, tiny_grammar

VARIANCE, MAX_SPAN = 2.0, 4
UNREACHABLE = np.full(40, 3, np.int32)


@cache
def corpus(seed):
    """A grammar, and for each of some sentences its derivations and a reference."""
    models, pairs = tiny_grammar.tiny_grammar(seed), []
    for number in range(6):
        sentence = tiny.tiny_sentence(10 * seed + number, 1 + number)
        derivations = tiny_grammar.all_derivations(models, sentence, MAX_SPAN)
        [(reference, _)] = Counter(map(tiny_grammar.yield_of, derivations)).most_common(1)
        pairs.append((sentence, np.array(reference, np.int32), derivations))
    return models, pairs


def objective_of(models, pairs, derivations="all", jobs=1):
    decoder = tiny_grammar.chart_decoder(models, MAX_SPAN)
    most_rules, numbers = derivations == "most-rules", np.arange(len(pairs))
    batches = parse_pairs(decoder, lambda number: pairs[number][:2], numbers, most_rules, jobs)
    return Objective(batches, models.table.first_unit, VARIANCE, jobs)


def rule_counts(derivations, size):
    """[derivation, glue and then each unit]"""
    counts = np.zeros((len(derivations), size))
    for row, trees in zip(counts, derivations):
        np.add.at(row, [1 + r.unit for r in tiny_grammar.rules_of(trees) if r.unit >= 0], 1)
        row[0] = len(trees)
    return counts


def yielding(reference, derivations):
    return [trees for trees in derivations if tiny_grammar.yield_of(trees) == tuple(reference)]


@pytest.mark.parametrize("seed", range(3))
def test_both_partition_functions_equal_enumeration(seed):
    models, pairs = corpus(seed)
    objective = objective_of(models, [*pairs, (pairs[2][0], UNREACHABLE)])
    weights = np.random.default_rng(seed).normal(size=objective.size)
    expected = -(weights @ weights) / (2 * VARIANCE)
    for _, reference, derivations in pairs:
        for sign, some in ((1, yielding(reference, derivations)), (-1, derivations)):
            expected += sign * np.logaddexp.reduce(rule_counts(some, objective.size) @ weights)
    assert objective(weights)[0] == pytest.approx(expected, abs=1e-9)
    assert objective.batches[0].pairs == len(pairs)


@pytest.mark.parametrize("derivations", ["all", "most-rules"])
def test_the_gradient_equals_finite_differences(derivations):
    objective = objective_of(*corpus(1), derivations)
    weights, step = np.random.default_rng(0).normal(size=objective.size), 1e-5
    differences = [
        (objective(weights + nudge)[0] - objective(weights - nudge)[0]) / (2 * step)
        for nudge in step * np.eye(objective.size)
    ]
    assert objective(weights)[1] == pytest.approx(differences, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_single_derivation_is_one_with_the_most_rules(seed):
    models, pairs = corpus(seed)
    for pair in pairs:
        objective = objective_of(models, [pair], "most-rules")
        observed = objective.expectations(np.zeros(objective.size))[1]
        counts = rule_counts(yielding(*pair[1:]), objective.size)
        sizes = counts[:, 1:].sum(axis=1)
        assert observed.round(9).tolist() in counts[sizes == sizes.max()].tolist()


def test_l_bfgs_finds_a_stationary_point_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("dsmt.learn.latent._PAIRS_PER_BATCH", 2)
    objective = objective_of(*corpus(0))
    weights = maximise(objective, 200)
    assert objective(weights)[0] > objective(0 * weights)[0] + 1
    assert np.abs(objective(weights)[1]).max() < 1e-2
    assert (maximise(objective_of(*corpus(0), jobs=2), 200) == weights).all()


def test_a_corpus_of_unreachable_references_is_refused():
    models, pairs = corpus(0)
    with pytest.raises(DsmtError, match="none of the references"):
        maximise(objective_of(models, [(pairs[2][0], UNREACHABLE)]), 5)
