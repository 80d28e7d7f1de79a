from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.btu.patterns import pattern_keys, shape_of
from dsmt.btu.phrases import extract_phrases
from dsmt.btu.settings import RuleSettings, TableSettings
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Ragged

MAX_LENGTH = 6
SHAPES = [
    RuleSettings(min_count=1, tight=True, min_links=1),
    RuleSettings(min_count=2),
    RuleSettings(min_count=1, max_symbols=3, tight=True),
    RuleSettings(min_count=1, max_gaps=1, max_symbols=4, min_links=2),
]


def random_pairs(seed, count=40):
    random, pairs = np.random.default_rng(seed), []
    for _ in range(count):
        length = int(random.integers(1, 9))
        order = np.argsort(np.arange(length + 1) + random.normal(0, 1.2, length + 1)).tolist()
        links = {(i, order[i]) for i in range(length) if random.random() < 0.85}
        links |= {(i, order[i + 1]) for i in range(length) if random.random() < 0.1}
        source, target = (random.integers(3, 6, n).tolist() for n in (length, length + 1))
        pairs.append((source, target, sorted(links)))
    return pairs


def counts_of(pairs, rules, folds=None):
    source, target, links = zip(*pairs)
    settings = TableSettings(
        max_length=MAX_LENGTH, rules=rules, smoothing="none", single_words=False
    )
    folds = np.zeros(len(pairs), int) if folds is None else folds
    sides = Ragged.from_rows(source), Ragged.from_rows(target), Ragged.from_rows(links, LINK)
    return extract_phrases(*sides, folds, settings)


def spans(length):
    return [range(i, j) for i, j in combinations(range(length + 1), 2) if j - i <= MAX_LENGTH]


def symbols(span, gaps):
    """The positions of a span, with each gap's replaced by its number."""
    numbered = [next((-1 - n for n, gap in enumerate(gaps) if i in gap), i) for i in span]
    return list(dict.fromkeys(numbered))


def slow_rules(source, target, links, rules):
    """{(source side, target side, place): its possible inner links}, by Chiang's definition."""
    boxes = [
        (across, down)
        for across, down in product(spans(len(source)), spans(len(target)))
        if all((i in across) == (j in down) for i, j in links)
        and any(i in across for i, _ in links)
    ]
    linked = [{link[side] for link in links} for side in range(2)]
    tight = [b for b in boxes if all({s[0], s[-1]} <= words for s, words in zip(b, linked))]
    found = defaultdict(list)
    for box in boxes:
        inside = [hole for hole in tight if set(hole[0]) <= set(box[0])]
        most = rules.max_gaps if box in tight or not rules.tight else 0
        for holes in (holes for n in range(most + 1) for holes in combinations(inside, n)):
            if len(holes) == 2 and holes[0][0].stop >= holes[1][0].start:
                continue
            across, down = (symbols(box[side], [h[side] for h in holes]) for side in range(2))
            inner = [(across.index(i), down.index(j)) for i, j in links if i in across]
            words = [i for i in across if i >= 0]
            is_linked = not holes or len(inner) >= rules.min_links
            if words and is_linked and len(across) <= rules.max_symbols:
                sides = zip((source, target), (across, down))
                spelt = [tuple(text[i] if i >= 0 else i for i in side) for text, side in sides]
                found[*spelt, words[0]].append(inner)
    return found


@pytest.mark.parametrize(("seed", "rules"), list(enumerate(SHAPES)))
def test_rules_and_their_scores_equal_enumeration(seed, rules, units_of):
    pairs, counts, inner = random_pairs(seed), Counter(), defaultdict(list)
    for pair in pairs:
        for (source, target, _), links in slow_rules(*pair, rules).items():
            counts[source, target] += 1
            inner[source, target] += links
    of_source, of_target = Counter(), Counter()
    for (source, target), count in counts.items():
        of_source[source] += count
        of_target[target] += count

    units = units_of(counts_of(pairs, rules).table())
    kept = {rule: n for rule, n in counts.items() if n >= rules.min_count or min(rule[0]) >= 0}
    assert {rule: unit["count"] for rule, unit in units.items()} == kept
    for (source, target), unit in units.items():
        assert unit["links"] in inner[source, target]
        backward, _, forward, _, has_gaps, swaps = unit["scores"]
        expected = unit["count"] / np.array([of_target[target], of_source[source]])
        assert np.exp([backward, forward]) == pytest.approx(expected, rel=1e-5)
        gaps = [symbol for symbol in target if symbol < 0]
        assert (has_gaps, swaps) == (-bool(gaps), -(gaps == [-2, -1]))


def test_a_fold_s_grammar_is_that_of_the_other_folds(units_of):
    pairs, folds = random_pairs(5), np.arange(40) % 3
    others = [pair for pair, fold in zip(pairs, folds) if fold != 1]
    held_out = counts_of(pairs, SHAPES[1], folds).table([1])
    assert units_of(held_out) == units_of(counts_of(others, SHAPES[1]).table())


def test_a_grammar_for_its_own_sentences_loses_no_rule(units_of):
    pairs = random_pairs(6)
    counts, sources = counts_of(pairs, SHAPES[0]), Ragged.from_rows(pair[0] for pair in pairs)
    assert units_of(counts.table(only=sources)) == units_of(counts.table())


@pytest.mark.parametrize(
    "shape", [(5, 2, 20), (5, 2, 6), (1, 2, 9), (2, 2, 1), (4, 1, 5), (3, 0, 9), (10, 2, 50)]
)
def test_patterns_equal_enumeration(shape):
    rules = RuleSettings(**dict(zip(("max_symbols", "max_gaps", "max_span"), shape)))
    words, expected = list(range(3, 14)), set()
    for start, stop in combinations(range(len(words) + 1), 2):
        for kept in product((True, False), repeat=stop - start):
            side = []
            for word, is_kept in zip(words[start:stop], kept):
                if is_kept or not side or side[-1] >= 0:
                    side.append(word if is_kept else -1 - sum(symbol < 0 for symbol in side))
            fits = len(side) <= rules.max_symbols and stop - start <= rules.max_span
            if any(kept) and fits and min(side) >= -rules.max_gaps:
                expected.add(tuple(side))
    keys = pattern_keys(Ragged.from_rows([words]), shape_of(rules))
    assert sorted(keys.tolist()) == sorted(fingerprints(Ragged.from_rows(expected)).tolist())
