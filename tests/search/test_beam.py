from collections import Counter

import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.core.ragged import Ragged
from dsmt.features.weights import dense_only, weights_of
from dsmt.lm.ensemble import LanguageModelSettings, assemble, corpus_tokens, streams_of
from dsmt.lm.kneser_ney import estimate
from dsmt.search.forest import NONE
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import shared_features
from dsmt.search.model import SearchSettings
from dsmt.search.phrase_decoder import PhraseDecoder
from tests import tiny
from tests.lm_scores import sentence_scores

# The scores of these are shared: among the options of a span, or the nodes with one history.
SHARED_TEMPLATES = [
    "phrase: source_phrase first-1 last+1",
    "word: target-1 target source",
    "enter: orientation first source_length",
    "leave: orientation last+1.class2",
]
SHAPES = [(3, False, 4), (4, True, 4), (0, False, 2), (2, False, 0), (4, True, 3), (3, False, 3)]


def enumerated(seed, orientations, hierarchical, limit):
    """A decoder, its input, and every derivation with a score worked out independently."""
    models = tiny.tiny_models(seed, tiny.TEMPLATES, orientations, hierarchical)
    decoder, sentence = (
        tiny.exact_decoder(models, distortion_limit=limit),
        tiny.tiny_sentence(seed, 4),
    )
    weights = tiny.random_weights(seed, decoder, sentence)
    search = decoder.search(sentence, weights)
    features = search.features(np.arange(len(search.forest.edges)))
    values = weights_of(weights.sparse, features.keys.values)
    weight = dict(zip(tiny.named_firings(features), values))
    scored = [
        (
            tiny.dense_features(models, derivation) @ weights.dense
            + sum(
                weight[name] * n
                for name, n in tiny.sparse_features(models, sentence, derivation).items()
            ),
            tiny.yield_of(derivation),
        )
        for derivation in tiny.all_derivations(models, sentence, limit)
    ]
    return decoder, sentence, weights, sorted(scored, reverse=True)


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_search_and_k_best_equal_enumeration(seed, shape):
    decoder, sentence, weights, scored = enumerated(seed, *shape)
    forest = decoder.search(sentence, weights).forest
    every = k_best(forest, len(scored) + 5, distinct=False)
    assert every.scores == pytest.approx([score for score, _ in scored], abs=1e-4)

    best_of_each = {words: score for score, words in reversed(scored)}
    distinct = k_best(forest, len(scored) + 5)
    found = {tuple(row.tolist()): s for row, s in zip(distinct.yields.rows(), distinct.scores)}
    assert len(found) == len(distinct.scores)
    assert found == pytest.approx(best_of_each, abs=1e-4)
    assert k_best(forest, 1).scores[0] == every.scores[0]


@pytest.mark.parametrize("seed", range(3))
def test_search_with_a_bilingual_lm_equals_enumeration(seed):
    models, sentence = tiny.tiny_models(seed), tiny.tiny_sentence(seed, 4)
    table, words = models.table, sentence.words.tolist()

    def events(source, target, links):
        return [(word, *(source[i] for i, k in links if k == j)) for j, word in enumerate(target)]

    # The LM's text strings some units together, so that other units are unknown to it.
    sources, targets, links, text = [], [], [], []
    for units in np.random.default_rng(seed).integers(table.targets.size - 3, size=(30, 3)):
        source, target, linked = [], [], []
        for unit in units:
            linked += [
                (i + len(source), j + len(target)) for i, j in table.links.row(unit).tolist()
            ]
            source += table.sources.row(table.source_of(unit)).tolist()
            target += table.targets.row(unit).tolist()
        sources.append(source), targets.append(target), links.append(linked)
        text += events(source, target, linked)
    streams = streams_of([LanguageModelSettings(source="word")] * 2, tiny.VIEWS)
    bitext = Ragged.from_rows(sources), Ragged.from_rows(targets), Ragged.from_rows(links, LINK)
    tokens, index = corpus_tokens(streams, models.views, *bitext)
    automata = [estimate(each, order) for each, order in zip(tokens, (3, 2))]
    ids = [dict(zip(text, each.values.tolist())) for each in tokens]
    assert len(set(ids[0].values())) == len(ids[0])
    dense = np.random.default_rng(seed).normal(size=len(models.layout))

    def score(derivation):
        features, stream = tiny.dense_features(models, derivation), []
        for start, stop, unit, target in derivation:
            linked = table.links.row(unit).tolist() if unit >= 0 else [(0, 0)]
            stream += events(words[start:stop], target, linked)
        features[models.layout["lm"]] = [
            sentence_scores(cells, Ragged.from_rows([[known.get(each, 0) for each in stream]]))[0]
            for cells, known in zip(automata, ids)
        ]
        return features @ dense

    expected = sorted(map(score, tiny.all_derivations(models, sentence, 3)), reverse=True)
    bilingual = models._replace(lms=assemble(automata, streams, index))
    search = tiny.exact_decoder(bilingual, distortion_limit=3).search(sentence, dense_only(dense))
    found = k_best(search.forest, len(expected) + 5, distinct=False)
    assert found.scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES[:3])))
def test_forced_decoding_finds_exactly_the_reference_s_derivations(seed, shape):
    decoder, sentence, weights, scored = enumerated(seed, *shape)
    for reference, _ in Counter(words for _, words in scored).most_common(3):
        forest = decoder.search(sentence, weights, np.array(reference, np.int32)).forest
        expected = [score for score, words in scored if words == reference]
        assert k_best(forest, 1000, distinct=False).scores == pytest.approx(expected, abs=1e-4)
    assert decoder.search(sentence, weights, np.array([3] * 30, np.int32)).forest.goal == NONE


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length", [0, 1, 9, 150])
@pytest.mark.parametrize("templates", [tiny.TEMPLATES, SHARED_TEMPLATES], ids=["all", "shared"])
def test_scores_are_weights_times_features_under_pruning(seed, length, templates):
    models = tiny.tiny_models(seed, templates, 4, hierarchical=seed % 2 == 0)
    settings = SearchSettings(beam=10, distortion_limit=[5, 62, 1, 20][seed], threshold=seed / 4)
    decoder, sentence = PhraseDecoder(models, settings), tiny.tiny_sentence(seed, length)
    weights = tiny.random_weights(seed, decoder, sentence)
    search = decoder.search(sentence, weights)
    best = k_best(search.forest, 20)
    shared = shared_features(search, best.edges)
    assert shared.total(shared.edges.scores(weights)) == pytest.approx(best.scores, abs=1e-6)
    steps = search.steps(best.edges.row(0))
    assert sorted(i for step in steps for i in range(step.start, step.stop)) == list(range(length))
    assert sum(len(step.target) for step in steps) == len(best.yields.row(0))


def test_swaps_only_allows_swaps_of_adjacent_phrases_and_nothing_else():
    models, sentence = tiny.tiny_models(1), tiny.tiny_sentence(1, 5)

    def only_swaps(derivation):
        done, rest = 0, list(derivation)
        while rest:
            first = rest.pop(0)
            if first[0] != done and (not rest or rest.pop(0)[:2] != (done, first[0])):
                return False
            done = first[1]
        return True

    dense = np.random.default_rng(0).normal(size=len(models.layout))
    allowed = filter(only_swaps, tiny.all_derivations(models, sentence, 5))
    expected = sorted((tiny.dense_features(models, d) @ dense for d in allowed), reverse=True)
    decoder = tiny.exact_decoder(models, distortion_limit=5, swaps_only=True)
    found = k_best(decoder.search(sentence, dense_only(dense)).forest, 10_000, distinct=False)
    assert found.scores == pytest.approx(expected, abs=1e-4)
