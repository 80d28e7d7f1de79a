import tracemalloc

import numpy as np
import pytest

from dsmt.core.errors import DsmtError
from dsmt.core.files import read_lines
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Ragged
from dsmt.lm.arpa import read_arpa
from dsmt.lm.kneser_ney import FALLBACK_DISCOUNTS, discounts, estimate
from dsmt.lm.trie import ngrams_of
from dsmt.text.vocabulary import END, START, Vocabulary
from tests.lm import slow
from tests.lm_scores import perplexity, word_scores


def multi30k(shared, part):
    return [line.split() for line in read_lines(shared / f"corpora/multi30k/tok/{part}.en.gz")]


def test_every_trigram_equals_lmplz(shared):
    vocabulary = Vocabulary()
    cells = estimate(vocabulary.add(multi30k(shared, "train")[:1000]), 3)
    ids = {word: number for number, word in enumerate(vocabulary.words)}
    expected = slow.parse_arpa(read_lines(shared / "reference/lm/first1000.3gram.arpa.gz"), ids)
    slow.assert_same_model(slow.model_of(cells, vocabulary.words), expected, 1e-5)


def test_every_5gram_and_the_perplexity_equal_lmplz(shared):
    vocabulary = Vocabulary()
    ours = estimate(vocabulary.add(multi30k(shared, "train")), 5)
    theirs = read_arpa(shared / "reference/decoder/lm.arpa.gz", vocabulary)
    for found, expected in zip(ngrams_of(ours), ngrams_of(theirs), strict=True):
        left, right = np.lexsort(found.words.T), np.lexsort(expected.words.T)
        for column, other in zip(found, expected):
            np.testing.assert_allclose(column[left], other[right], rtol=0, atol=1e-5)
    for cells in (ours, theirs):
        result = perplexity(cells, vocabulary.encode(multi30k(shared, "test")))
        assert result[:3] == pytest.approx((35.7995, 32.4450, 144), abs=1e-4)


@pytest.mark.parametrize("seed", range(42))
def test_random_texts_equal_the_textbook(seed, monkeypatch):
    monkeypatch.setattr("dsmt.lm.counts.SHARD_SIZE", [1, 40, 10_000, 200][seed % 4])
    random = np.random.default_rng(seed)
    order, min_count, prune_from = 1 + seed % 7, 1 + seed % 3, 2 + seed % 5 % 3
    ids = random.permutation([0, *range(3, 60)])[: random.integers(1, 58)]  # gaps, and <unk>
    text = slow.random_text(random, random.integers(1, 200), ids)
    cells = estimate(Ragged.from_rows(text), order, min_count, prune_from)
    expected = slow.kneser_ney(text, order, min_count, prune_from)
    slow.assert_same_model(slow.model_of(cells), expected, 1e-5)
    test = text[:20] + slow.random_text(random, 40, [*ids, *range(3, 70)])
    found = word_scores(cells, Ragged.from_rows(test)).values
    np.testing.assert_allclose(found, slow.word_scores(expected, test), atol=1e-4)


@pytest.mark.parametrize("text", [[], [[]], [[], []], [[7]], [[3, 4, 5]] * 500, [[3] * 300]])
@pytest.mark.parametrize("order", [1, 2, 6])
def test_degenerate_texts(text, order):
    cells = estimate(Ragged.from_rows(text), order)
    slow.assert_same_model(slow.model_of(cells), slow.kneser_ney(text, order), 1e-5)


def test_discounts_by_hand():
    # Y = 8 / (8 + 2 * 4) = 1/2
    counts = np.array([0, 8, 4, 2, 1])
    assert discounts(counts) == pytest.approx([0, 0.5, 1.25, 2])
    assert tuple(discounts(np.array([0, 2, 0, 1, 0]))) == FALLBACK_DISCOUNTS
    assert tuple(discounts(np.array([0, 5, 1, 50, 0]))) == FALLBACK_DISCOUNTS  # negative


def test_memory_is_not_needed_for_the_ngrams_that_are_pruned():
    words = np.random.default_rng(0).integers(3, 103, (20_000, 50), np.int32)
    estimate(Ragged.from_matrix(words[:9]), 7, 2)  # compiles
    tracemalloc.start()
    estimate(Ragged.from_matrix(words), 7, 5)  # of four million distinct n-grams
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * words.size


def test_threads_give_the_same_cells():
    text = Ragged.from_rows(slow.random_text(np.random.default_rng(0), 500, range(3, 99)))
    results = parallel_map(lambda order: estimate(text, order).tobytes(), [4] * 6, jobs=3)
    assert set(results) == {estimate(text, 4).tobytes()}


@pytest.mark.parametrize(
    ("words", "order", "min_count"),
    [([3], 0, 1), ([3], 2, 0), ([-1], 2, 1), ([3, START], 2, 1), ([END, 3], 2, 1)],
)
def test_bad_arguments_are_refused(words, order, min_count):
    with pytest.raises(DsmtError):
        estimate(Ragged.from_rows([words]), order, min_count)
