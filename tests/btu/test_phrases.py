import gzip
import math
from collections import Counter, defaultdict
from itertools import combinations, islice, product

import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.btu import partitions
from dsmt.btu.moses_writer import write_table
from dsmt.btu.phrases import extract_phrases
from dsmt.btu.settings import AS_MOSES, TableSettings
from dsmt.btu.smoothing import SIDE_STRENGTH, TABLE_STRENGTH
from dsmt.btu.table import ENTERING, JUMP_LEFT, JUMP_RIGHT, LEAVING, MONOTONE, SWAP
from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Ragged

RICH = TableSettings(max_length=4, count_features=True, keep=3)


def bitext_of(pairs):
    sources, targets, links = ([pair[part] for pair in pairs] for part in range(3))
    return Ragged.from_rows(sources), Ragged.from_rows(targets), Ragged.from_rows(links, LINK)


def table_of(pairs, settings):
    return extract_phrases(*bitext_of(pairs), np.zeros(len(pairs), np.int32), settings).table()


def random_pairs(seed, size, words=6):
    random, pairs = np.random.default_rng(seed), []
    for _ in range(size):
        source, target = (random.integers(3, 3 + words, random.integers(8)).tolist() for _ in "st")
        cells = product(range(len(source)), range(len(target)))
        links = [(i, j) for i, j in cells if random.random() < (0.6 if i == j else 0.08)]
        pairs.append((source, target, links))
    return pairs


def boxes(source, target, links, max_length):
    """Every consistent box, straight from the definition."""
    spans = (combinations(range(len(side) + 1), 2) for side in (source, target))
    for (left, right), (top, bottom) in product(*spans):
        inside = {(left <= i < right, top <= j < bottom) for i, j in links} - {(False, False)}
        if inside == {(True, True)} and max(right - left, bottom - top) <= max_length:
            yield left, right, top, bottom


def moses_lines(path, limit=None):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [[field.strip() for field in line.split("|||")] for line in islice(file, limit)]


def numbers(lines):
    return np.array([line[2].split() for line in lines], float)


def test_the_tables_equal_moses(shared, multi30k, tmp_path):
    bitext, (source, target) = multi30k(1000)
    table = extract_phrases(*bitext, np.zeros(1000, np.int32), AS_MOSES).table()
    write_table(table, source.words, target.words, tmp_path, with_counts=True)
    folders = tmp_path, shared / "reference/extraction"
    ours, theirs = (moses_lines(folder / "reordering-table.gz") for folder in folders)
    assert [line[:2] for line in ours] == [line[:2] for line in theirs]
    np.testing.assert_allclose(numbers(ours), numbers(theirs), rtol=2e-5)

    ours, theirs = (moses_lines(folder / "phrase-table.gz") for folder in folders)
    assert [line[:2] + line[4:] for line in ours] == [line[:2] + line[4:] for line in theirs]
    np.testing.assert_allclose(numbers(ours)[:, ::2], numbers(theirs)[:, ::2], rtol=2e-5)
    agree = np.isclose(numbers(ours), numbers(theirs), rtol=1e-3, atol=0).all(1)
    for our, their, same in zip(ours, theirs, agree):
        if not same or our[3] != their[3]:  # allowed only where inner alignments tie
            counts = inner_alignments(
                bitext, *source.encode([our[0].split()]).rows(), our[1], target
            )
            assert counts[our[3]] == counts[their[3]] == max(counts.values())
            assert list(counts.values()).count(counts[our[3]]) > 1


def inner_alignments(bitext, source, target_text, vocabulary):
    source, target = source.tolist(), [vocabulary.ids[word] for word in target_text.split()]
    counts = Counter()
    holds = [np.flatnonzero(bitext[0].values == word) for word in source]
    for pair in np.unique(np.searchsorted(bitext[0].offsets, min(holds, key=len), "right") - 1):
        words, translation, links = (side.row(pair).tolist() for side in bitext)
        lefts = [i for i in range(len(words)) if words[i : i + len(source)] == source]
        tops = [j for j in range(len(translation)) if translation[j : j + len(target)] == target]
        for left, top in product(lefts, tops):
            rows = {(j - top, i - left) for i, j in links if 0 <= i - left < len(source)}
            if rows == {(j - top, i - left) for i, j in links if 0 <= j - top < len(target)}:
                counts[" ".join(f"{i}-{j}" for j, i in sorted(rows))] += bool(rows)
    return counts


def test_good_turing_equals_moses(shared, multi30k, units_of):
    bitext, (source, target) = multi30k(29_000)
    settings = AS_MOSES.model_copy(update={"smoothing": "good-turing"})
    theirs = moses_lines(shared / "reference/decoder/phrase-table.gz", 3000)
    sources = source.encode(line[0].split() for line in theirs)
    targets = target.encode(line[1].split() for line in theirs)
    counts = extract_phrases(*bitext, np.zeros(29_000, np.int32), settings)
    units = units_of(counts.table(only=sources))
    ours = [units[tuple(s), tuple(t)]["scores"] for s, t in zip(sources.rows(), targets.rows())]
    np.testing.assert_allclose(np.exp(ours)[:, ::2], numbers(theirs)[:, ::2], rtol=1e-4)


@pytest.mark.parametrize("max_length", [1, 3, 7])
def test_counts_equal_enumeration(units_of, max_length):
    pairs = random_pairs(max_length, 150)
    expected = Counter(
        (tuple(source[left:right]), tuple(target[top:bottom]))
        for source, target, links in pairs
        for left, right, top, bottom in boxes(source, target, links, max_length)
    )
    units = units_of(table_of(pairs, TableSettings(max_length=max_length, single_words=False)))
    assert {pair: unit["count"] for pair, unit in units.items()} == expected


def test_sparse_links_give_more_instances_than_first_allowed_for():
    table = table_of([(range(3, 16), range(3, 16), [(6, 6)])], TableSettings())
    assert len(table.counts) == sum(range(1, 8)) ** 2


def test_kneser_ney_follows_its_formula(units_of):
    units = units_of(table_of(random_pairs(0, 400), TableSettings(max_length=2)))
    n = Counter(unit["count"] for unit in units.values())
    y = n[1] / (n[1] + 2 * n[2])
    discount = {1: 1 - 2 * y * n[2] / n[1], 2: 2 - 3 * y * n[3] / n[2], 3: 3 - 4 * y * n[4] / n[3]}
    assert all(0 < discount[r] < r for r in discount)
    for given, column in (1, 0), (0, 2):
        total, taken = Counter(), Counter()
        for pair, unit in units.items():
            total[pair[given]] += unit["count"]
            taken[pair[given]] += discount[min(unit["count"], 3)]
        partners = Counter(pair[1 - given] for pair in units)
        for pair, unit in units.items():
            kept = unit["count"] - discount[min(unit["count"], 3)]
            share = taken[pair[given]] * partners[pair[1 - given]] / len(units)
            assert math.exp(unit["scores"][column]) == pytest.approx(
                (kept + share) / total[pair[given]], 1e-5
            )


def test_orientations_back_off_to_both_sides(units_of):
    pairs = random_pairs(1, 100)
    plain = units_of(table_of(pairs, TableSettings(reordering_smoothing="add-half")))
    seen = {
        pair: np.round(np.exp(unit["reordering"]) * (unit["count"] + 2) - 0.5)
        for pair, unit in plain.items()
    }
    sides = defaultdict(int), defaultdict(int)
    for pair, side in product(seen, (0, 1)):
        sides[side][pair[side]] += seen[pair]

    def normalised(counts):
        return counts / counts.sum(1, keepdims=True)

    overall = normalised(sum(seen.values()) + 0.5)
    for pair, unit in units_of(table_of(pairs, TableSettings())).items():
        priors = sum(normalised(sides[s][pair[s]] + TABLE_STRENGTH * overall) for s in (0, 1))
        expected = normalised(seen[pair] + SIDE_STRENGTH * priors)
        np.testing.assert_allclose(np.exp(unit["reordering"]), expected, 1e-5)


def step(covered, last, word):
    """The decoder's rule, for single words."""
    between = set(range(min(last, word) + 1, max(last, word))) <= set(covered)
    return [[JUMP_LEFT, SWAP], [JUMP_RIGHT, MONOTONE]][word > last][between]


def judged(units_of, pair, max_length):
    settings = TableSettings(max_length=max_length, reordering_smoothing="add-half")
    units = units_of(table_of([pair], settings))
    return {sides: np.argmax(unit["reordering"], 1).tolist() for sides, unit in units.items()}


@pytest.mark.parametrize("seed", range(5))
def test_hierarchical_orientation_is_the_decoders(units_of, seed):
    order = np.random.default_rng(seed).permutation(9).tolist()
    links = sorted((word, place) for place, word in enumerate(order))
    ways = judged(units_of, (range(9), order, links), 1)
    path = [-1, *order, 9]
    steps = [step(path[: place + 1], *path[place : place + 2]) for place in range(10)]
    assert ways == {((word,), (word,)): steps[at : at + 2] for at, word in enumerate(order)}


def test_hierarchical_orientation_sees_phrases_and_passes_unlinked_words(units_of):
    # la voiture rouge y roule -> the red car runs
    ways = judged(units_of, (range(5), range(4), [(0, 0), (1, 2), (2, 1), (4, 3)]), 7)
    assert ways[(0,), (0,)][LEAVING] == MONOTONE  # to "voiture rouge"
    assert ways[(2,), (1,)] == [JUMP_RIGHT, SWAP]
    assert ways[(1,), (2,)] == [SWAP, MONOTONE]
    assert ways[(4,), (3,)][ENTERING] == MONOTONE


@pytest.mark.parametrize("settings", [RICH, AS_MOSES, TableSettings(smoothing="good-turing")])
def test_holding_a_fold_out_equals_never_seeing_it(units_of, settings):
    pairs = random_pairs(2, 120, words=25)
    counts = extract_phrases(*bitext_of(pairs), np.arange(120) % 3, settings)
    for fold in range(3):
        others = [pair for number, pair in enumerate(pairs) if number % 3 != fold]
        assert units_of(counts.table([fold])) == units_of(table_of(others, settings))


def test_restricting_a_table_changes_no_score(units_of):
    counts = extract_phrases(*bitext_of(random_pairs(3, 200)), np.arange(200) % 2, RICH)
    sentences = [(3, 4, 5, 0, 6, 7, 8, 3), (), (8, 8, 99)]
    spans = {words[i:j] for words in sentences for i, j in combinations(range(9), 2)}
    expected = {
        pair: unit for pair, unit in units_of(counts.table([1])).items() if pair[0] in spans
    }
    assert expected and units_of(counts.table([1], Ragged.from_rows(sentences))) == expected
    assert units_of(counts.table([1], Ragged.from_rows([]))) == {}


def test_keeping_the_most_frequent_changes_no_score(units_of):
    pairs = random_pairs(4, 200)
    kept, every = (units_of(table_of(pairs, RICH.model_copy(update={"keep": k}))) for k in (3, 0))
    assert all(every[pair] == unit for pair, unit in kept.items())
    for source in {source for source, _ in every}:
        few, many = ([u["count"] for p, u in t.items() if p[0] == source] for t in (kept, every))
        assert few == many[:3]
    for unit in kept.values():
        count = unit["count"]
        assert len(unit["scores"]) == len(RICH.score_names)
        assert unit["scores"][4:] == pytest.approx([-1 / count, -(count == 1), -(count == 2)])


def test_leaving_out_long_singletons_changes_no_score(units_of):
    pairs = random_pairs(4, 200)
    kept, every = (units_of(table_of(pairs, TableSettings(singleton_length=n))) for n in (2, 20))
    assert len(kept) < len(every)
    assert kept == {pair: u for pair, u in every.items() if u["count"] > 1 or len(pair[0]) <= 2}


def test_a_word_never_extracted_alone_gets_its_links(units_of):
    together, alone = ([3, 4], [5], [(0, 0), (1, 0)]), ([3], [6], [(0, 0)])
    bitext, folds = bitext_of([together, alone]), np.array([0, 1])
    counts = extract_phrases(*bitext, folds, TableSettings())
    assert set(units_of(counts.table())) == {((3, 4), (5,)), ((3,), (6,)), ((4,), (5,))}
    without = units_of(counts.table([1]))
    assert set(without) == {((3, 4), (5,)), ((3,), (5,)), ((4,), (5,))}
    assert without[(3,), (5,)]["links"] == [(0, 0)]
    assert np.exp(without[(3,), (5,)]["scores"][1::2]) == pytest.approx([0.5, 1])
    assert len(extract_phrases(*bitext, folds, AS_MOSES).table().counts) == 2


def test_threads_partitions_and_scratch_files_change_nothing(units_of, tmp_path, monkeypatch):
    bitext, folds = bitext_of(random_pairs(5, 300)), np.arange(300) % 4
    whole = extract_phrases(*bitext, folds, RICH).table([2])
    monkeypatch.setattr(partitions, "_WORDS_PER_PARTITION", 50)
    monkeypatch.setattr(partitions, "_PAIRS_PER_BATCH", 7)
    one = extract_phrases(*bitext, folds, RICH).table([2])
    many = extract_phrases(*bitext, folds, RICH, 3, tmp_path).table([2])
    assert units_of(whole) == units_of(one)
    np.testing.assert_equal(one, many)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("pairs", [[], [([], [], [])], [([3] * 300, [4], [])]])
def test_nothing_to_extract(units_of, tmp_path, pairs):
    table = table_of(pairs, TableSettings())
    assert units_of(table) == {}
    write_table(table, [], [], tmp_path, with_counts=True)
    assert moses_lines(tmp_path / "phrase-table.gz") == []


def test_several_folds_can_be_held_out(units_of):
    pairs, folds = random_pairs(5, 120), np.arange(120) % 4 - 2
    others = [pair for pair, fold in zip(pairs, folds) if fold in (-1, 0)]
    counts = extract_phrases(*bitext_of(pairs), folds, RICH)
    assert units_of(counts.table([-2, 1])) == units_of(table_of(others, RICH))


@pytest.mark.parametrize("reordering", ["none", "word", "hierarchical"])
def test_quantising_rounds_the_root_of_each_score_to_a_twenty_fifth(reordering, units_of):
    pairs, settings = random_pairs(4, 150), RICH.model_copy(update={"reordering": reordering})
    exact = units_of(table_of(pairs, settings))
    table = table_of(pairs, settings.model_copy(update={"quantise": True}))
    assert not len(table.scores) and units_of(table).keys() == exact.keys()
    for sides, unit in units_of(table).items():
        for name in ("scores", "reordering"):
            ours, theirs = (np.sqrt(np.abs(each[name])) for each in (unit, exact[sides]))
            np.testing.assert_allclose(ours, theirs, atol=0.02001)
        assert unit["scores"][5:] == exact[sides]["scores"][5:]  # indicators stay exact


@pytest.mark.parametrize("reordering", ["none", "word", "hierarchical"])
def test_the_longest_sentence(reordering):
    pair = range(255), range(255), [(i, i) for i in range(255)]
    table = table_of([pair], TableSettings(reordering=reordering))
    assert len(table.counts) == sum(range(249, 256))
    assert table.reordering.shape[2] == ["none", 1, 2, "word", "hierarchical"].index(reordering)
    assert (np.exp(table.reordering[:, :, :1]) > 0.9).all()


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (([3], [4], [(0, 1)]), "pair 2 has a link past the end"),
        (([3, 4], [4], [(1, 0), (0, 0)]), "pair 2 has links out of order"),
        (([3] * 256, [4], [(0, 0)]), "pair 2 has links and over 255 words"),
        (([-1], [4], []), "negative"),
    ],
)
def test_bad_input_is_refused(pair, message):
    with pytest.raises(DsmtError, match=message):
        table_of([([3], [4], [(0, 0)]), pair], TableSettings())


def test_bad_folds_and_scratch_folders_are_refused(tmp_path):
    bitext = bitext_of(random_pairs(0, 2))
    with pytest.raises(DsmtError, match="3 folds"):
        extract_phrases(*bitext, np.zeros(3, np.int32), RICH)
    with pytest.raises(DsmtError, match="beyond 32,767"):
        extract_phrases(*bitext, np.array([0, 65536]), RICH)
    with pytest.raises(DsmtError, match="Cannot keep scratch files"):
        extract_phrases(*bitext, np.zeros(2, np.int32), RICH, 1, tmp_path / "absent")
