from itertools import islice

import numpy as np
import pytest

from dsmt.align import batches
from dsmt.align.aligner import AlignSettings, align
from dsmt.align.error_rate import score_alignment
from dsmt.align.links import LINK
from dsmt.align.pharaoh import read_links
from dsmt.core.errors import DsmtError
from dsmt.core.files import read_lines
from dsmt.core.ragged import Ragged
from dsmt.text.vocabulary import Vocabulary


def aligned(sources, targets, jobs=1):
    vocabularies = Vocabulary(), Vocabulary()
    sides = vocabularies[0].add(sources), vocabularies[1].add(targets)
    return align(*sides, *vocabularies, AlignSettings(), jobs)


def cipher(step, pairs=400):
    """Word-for-word translations, forwards or backwards. Words repeat, so order must be learnt."""
    random = np.random.default_rng(1)
    sentences = [random.integers(20, size=random.integers(3, 12)) for _ in range(pairs)]
    sources = [[f"s{word}" for word in words] for words in sentences]
    targets = [[f"t{word}" for word in words[::step]] for words in sentences]
    truth = Ragged.from_rows((list(enumerate(range(len(s))[::step])) for s in sentences), LINK)
    return sources, targets, truth


@pytest.mark.parametrize("step", [1, -1])
def test_learns_either_word_order(step):
    sources, targets, truth = cipher(step)
    assert score_alignment(aligned(sources, targets), truth, truth).error_rate < 0.5


def test_links_do_not_depend_on_jobs(monkeypatch):
    monkeypatch.setattr(batches, "CELLS_IN_BATCH", 2000)
    sources, targets, _ = cipher(1)
    targets = targets[:100] + targets[:99:-1]  # mostly noise, where any difference would grow
    one, three = aligned(sources, targets, jobs=1), aligned(sources, targets, jobs=3)
    assert len(one.values) > 0
    assert np.array_equal(one.values, three.values)
    assert np.array_equal(one.offsets, three.offsets)


def test_spelling_links_words_seen_once():
    random = np.random.default_rng(2)
    names = ["".join(letters) for letters in random.choice(list("abcdefghij"), (400, 8))]
    sources = [names[start : start + 4] for start in range(0, 400, 4)]
    orders = [random.permutation(4) for _ in sources]
    targets = [[words[i].title() + "s" for i in order] for words, order in zip(sources, orders)]
    truth = Ragged.from_rows((list(enumerate(np.argsort(order))) for order in orders), LINK)
    unlike = [["x" + word for word in words] for words in targets]
    assert score_alignment(aligned(sources, targets), truth, truth).error_rate < 5
    assert score_alignment(aligned(sources, unlike), truth, truth).error_rate > 50


def test_empty_and_longest_sentences():
    sources, targets, _ = cipher(1)
    long_source, long_target = ([w for s in side for w in s][:255] for side in (sources, targets))
    links = aligned(
        [[], ["s1"], [], long_source, long_source, *sources],
        [["t1"], [], [], long_target, ["t1"], *targets],
    )
    assert links.size == 405
    assert links.lengths[:3].tolist() == [0, 0, 0]
    assert links.row(3).tolist() == [(i, i) for i in range(255)]


@pytest.mark.parametrize("pairs", [0, 1, 10])
def test_tiny_corpora(pairs):
    assert aligned([[]] * pairs, [[]] * pairs).lengths.tolist() == [0] * pairs
    links = aligned([["chat"]] * pairs, [["cat"]] * pairs)
    assert [row.tolist() for row in links.rows()] == [[(0, 0)]] * pairs


def test_a_repeated_pair_is_linked():
    links = aligned([["le", "chat", "dort"]] * 10, [["the", "cat", "sleeps"]] * 10)
    assert links.lengths.min() > 0


def test_refuses_what_it_cannot_align():
    with pytest.raises(DsmtError, match="pair 2: it is longer than 255"):
        aligned([["a"], ["a"] * 256], [["b"], ["b"]])
    with pytest.raises(DsmtError, match="1 source sentences with 2"):
        aligned([["a"]], [["b"], ["b"]])
    words = Ragged.from_rows([[7]])
    with pytest.raises(DsmtError, match="vocabulary lacks"):
        align(words, words, Vocabulary(), Vocabulary(), AlignSettings(), 1)


def test_agrees_with_eflomal_on_real_text(shared):
    german, english = (
        [line.split() for line in read_lines(shared / f"corpora/multi30k/tok/train.{language}.gz")]
        for language in ("de", "en")
    )
    lengths = (np.array(list(map(len, side))) for side in (german, english))
    reference = read_links(shared / "reference/extraction/train.de-en.links.gz", *lengths)
    reference = reference.take(np.arange(3000))
    links = aligned(islice(german, 3000), islice(english, 3000))
    assert score_alignment(links, reference, reference).error_rate < 12
