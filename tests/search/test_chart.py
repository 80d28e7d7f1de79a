from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pytest

from dsmt.features.weights import dense_only, weights_of
from dsmt.search.chart import items
from dsmt.search.chart.outlook import share_beam
from dsmt.search.forest import NONE
from dsmt.search.inside_outside import log_partition
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import shared_features
from tests import tiny, tiny_grammar

# Seed, words and span limit. The grammars of odd seeds have sparse features.
CASES = [(0, 6, 20), (1, 6, 20), (7, 6, 3), (3, 5, 20), (4, 8, 2), (5, 6, 5), (6, 6, 20)]


@cache
def enumerated(seed, length, max_span):
    """A grammar, its input, and every derivation with a score worked out independently."""
    models = tiny_grammar.tiny_grammar(seed, tiny_grammar.TEMPLATES if seed % 2 else ())
    sentence, decoder = (
        tiny.tiny_sentence(seed, length),
        tiny_grammar.chart_decoder(models, max_span),
    )
    weights = tiny.random_weights(seed, decoder, sentence)
    derivations = tiny_grammar.all_derivations(models, sentence, max_span)
    scores = tiny_grammar.dense_features(models, derivations) @ weights.dense
    if seed % 2:
        search = decoder.search(sentence, weights)
        features = search.features(np.arange(len(search.forest.edges)))
        values = weights_of(weights.sparse, features.keys.values)
        weight = dict(zip(tiny_grammar.named_firings(features), values))
        firings = (tiny_grammar.sparse_features(models, sentence, d) for d in derivations)
        scores += [sum(weight[name] * n for name, n in fired.items()) for fired in firings]
    scored = sorted(zip(scores.tolist(), map(tiny_grammar.yield_of, derivations)), reverse=True)
    return models, sentence, weights, scored


def by_yield(best):
    return {tuple(row.tolist()): score for row, score in zip(best.yields.rows(), best.scores)}


@pytest.mark.parametrize("case", CASES)
def test_search_and_k_best_equal_enumeration(case):
    models, sentence, weights, scored = enumerated(*case)
    forest = tiny_grammar.chart_decoder(models, case[2]).search(sentence, weights).forest
    every = k_best(forest, len(scored) + 5, distinct=False)
    assert every.scores == pytest.approx([score for score, _ in scored], abs=1e-4)
    assert log_partition(forest) == pytest.approx(np.logaddexp.reduce(every.scores))
    best_of_each = {words: score for score, words in reversed(scored)}
    assert by_yield(k_best(forest, len(scored) + 5)) == pytest.approx(best_of_each, abs=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_forced_parsing_finds_exactly_the_reference_s_derivations(case):
    models, sentence, weights, scored = enumerated(*case)
    decoder = tiny_grammar.chart_decoder(models, case[2])
    for reference, _ in Counter(words for _, words in scored).most_common(5):
        forest = decoder.search(sentence, weights, np.array(reference, np.int32)).forest
        expected = [score for score, words in scored if words == reference]
        assert k_best(forest, 1000, distinct=False).scores == pytest.approx(expected, abs=1e-4)
        assert log_partition(forest) == pytest.approx(np.logaddexp.reduce(expected), abs=1e-4)
    assert decoder.search(sentence, weights, np.array([3] * 30, np.int32)).forest.goal == NONE


@pytest.mark.parametrize("case", CASES)
def test_summing_scores_each_translation_by_all_its_derivations(case):
    models, sentence, weights, scored = enumerated(*case)
    scores = defaultdict(list)
    for score, words in scored:
        scores[words].append(score)
    sums = {words: np.logaddexp.reduce(values) for words, values in scores.items()}
    search = tiny_grammar.chart_decoder(models, case[2], sums=True).search(sentence, weights)
    assert by_yield(k_best(search.forest, len(sums) + 5)) == pytest.approx(sums, abs=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_a_cell_s_beam_falls_with_the_best_derivation_through_it(case):
    models, sentence, weights, _ = enumerated(*case)
    dense = np.where(np.isin(np.arange(len(models.layout)), (4, 5)), 0, weights.dense)  # no LMs
    derivations = tiny_grammar.all_derivations(models, sentence, case[2])
    scores = tiny_grammar.dense_features(models, derivations) @ dense
    search = tiny_grammar.chart_decoder(models, case[2]).search(sentence, dense_only(dense))
    beams, expected = np.full_like(search.problem.beams, 1000), defaultdict(float)
    share_beam(search.problem._replace(beams=beams, guess=0.0), 3.0)
    for score, trees in sorted(zip(scores.tolist(), derivations), key=lambda pair: pair[0]):
        for rule in tiny_grammar.rules_of(trees):
            expected[rule.stop, rule.stop - rule.start] = 1000 * np.exp((score - scores.max()) / 3)
    for stop in range(1, case[1] + 1):
        for width in range(1, min(stop, case[2]) + 1):
            assert beams[stop, width] == pytest.approx(expected[stop, width], abs=0.51)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("length", [0, 1, 9, 150])
def test_scores_are_weights_times_features_under_pruning(seed, length):
    models = tiny_grammar.tiny_grammar(seed, tiny_grammar.TEMPLATES)
    sentence = tiny.tiny_sentence(seed, length)
    decoder = tiny_grammar.chart_decoder(
        models, [20, 50, 3][seed], beam=10, threshold=4 * seed, patience=seed
    )
    weights = tiny.random_weights(seed, decoder, sentence)
    search = decoder.search(sentence, weights)
    best = k_best(search.forest, 20)
    shared = shared_features(search, best.edges)
    assert shared.total(shared.edges.scores(weights)) == pytest.approx(best.scores, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_steps_place_each_rule_s_words_and_links(seed):
    models, sentence = tiny_grammar.tiny_grammar(seed), tiny.tiny_sentence(seed, 30)
    decoder, table = tiny_grammar.chart_decoder(models, beam=10), models.table
    search = decoder.search(sentence, tiny.random_weights(seed, decoder, sentence))
    best = k_best(search.forest, 1)
    words, steps = best.yields.row(0), search.steps(best.edges.row(0))
    assert sorted(place for step in steps for place in step.target) == list(range(len(words)))
    for step in (step for step in steps if step.unit >= 0):
        source = table.sources.row(np.searchsorted(table.first_unit, step.unit, "right") - 1)
        target, links = table.targets.row(step.unit), table.links.row(step.unit).tolist()
        assert words[list(step.target)].tolist() == target[target >= 0].tolist()
        linked = [(sentence.words[i], words[j]) for i, j in step.links]
        assert linked == [(source[i], target[j]) for i, j in links]
        assert all(step.start <= i < step.stop for i, _ in step.links)


def test_a_chart_that_outgrows_its_first_room_loses_nothing(monkeypatch):
    models, sentence, weights, scored = enumerated(*CASES[1])
    monkeypatch.setattr(items, "_FIRST_ROOM", 0)
    search = tiny_grammar.chart_decoder(models, beam=400).search(sentence, weights)
    assert len(search.forest.edges) > 400
    best = k_best(search.forest, 50, distinct=False)
    assert best.scores == pytest.approx([score for score, _ in scored[:50]], abs=1e-4)
