"""Tiny random grammars, and a slow, obvious parser to check the real one against."""

from collections import Counter
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK
from dsmt.btu.settings import RuleSettings
from dsmt.btu.table import make_table
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Ragged, offsets_of
from dsmt.features.layout import Layout
from dsmt.lm.ensemble import automaton_of
from dsmt.model.families.hierarchical import Hierarchical
from dsmt.search.chart.decoder import ChartDecoder
from dsmt.search.chart.settings import ChartSettings
from dsmt.search.model import SearchSettings
from tests import tiny
from tests.lm_scores import sentence_scores

_SHAPES = ("ww", "Xw", "wX", "XwX", "wXw", "wXwX", "XwXw", "wXwXw")


class Tree(NamedTuple):
    unit: int  # -1 for a copied word
    start: int
    stop: int
    positions: tuple  # of each source symbol; None for a gap
    target: tuple
    children: tuple


def tiny_grammar(seed, templates=()):
    """The models of `tiny.tiny_models`, with rules for a table."""
    random, sources = np.random.default_rng(seed), [[3], [4], [5]]
    for shape in _SHAPES:
        for words in map(iter, product((3, 4, 5, 6), repeat=shape.count("w"))):
            gaps = iter((-1, -2))
            if random.random() < (0.3 if len(shape) < 3 else 0.6):
                sources.append([next(words if symbol == "w" else gaps) for symbol in shape])
    sizes, targets, links = random.integers(1, 3, len(sources)), [], []
    for source in (source for source, size in zip(sources, sizes) for _ in range(size)):
        gaps = [symbol for symbol in source if symbol < 0]
        words = random.integers(3, tiny.TARGET_WORDS, random.integers(not gaps, 4)).tolist()
        targets.append(target := random.permutation(words + gaps).tolist())
        cells = product(*([i for i, s in enumerate(side) if s >= 0] for side in (source, target)))
        links.append([cell for cell in cells if random.random() < 0.5])
    rows, units = Ragged.from_rows(sources), len(targets)
    table = make_table(
        *(rows, offsets_of(sizes)),
        *(Ragged.from_rows(targets), Ragged.from_rows(links, LINK)),
        -3 * random.random((units, 2), np.float32),
        np.empty((units, 2, 0), np.float32),
        random.integers(1, 9, units).astype(np.float32),
    )
    shortlist = np.arange(units, dtype=np.int32)
    layout = Layout.of(Hierarchical.single_features, table, (), tiny.VIEWS)
    models = tiny.tiny_models(seed, templates)
    return models._replace(table=table, shortlist=shortlist, layout=layout)


def chart_decoder(models, max_span=20, sums=False, beam=20_000, threshold=0, patience=0):
    chart = ChartSettings(patience=patience, sum_derivations=sums)
    settings = SearchSettings(beam=beam, threshold=threshold, chart=chart)
    return ChartDecoder(models, settings, RuleSettings(max_span=max_span))


def all_derivations(models, sentence, max_span):
    """Every derivation, as the list of trees that it glues together."""
    words, table = sentence.words.tolist(), models.table

    @cache
    def trees(start, stop):
        found = []
        if words[start:stop] == [6]:
            found.append(Tree(-1, start, stop, (start,), (int(sentence.copies[start]),), ()))
        for row, source in enumerate(side.tolist() for side in table.sources.rows()):
            for cuts in combinations(range(start + 1, stop), len(source) - 1):
                parts = list(zip(source, (start, *cuts), (*cuts, stop)))
                if all(symbol < 0 or words[i:j] == [symbol] for symbol, i, j in parts):
                    positions = tuple(i if symbol >= 0 else None for symbol, i, _ in parts)
                    fillings = list(product(*(trees(i, j) for s, i, j in parts if s < 0)))
                    for unit in range(*table.first_unit[row : row + 2]):
                        target = tuple(table.targets.row(unit).tolist())
                        found += [Tree(unit, start, stop, positions, target, f) for f in fillings]
        return found

    def glued(stop):
        starts = range(max(stop - max_span, 0), stop)
        parses = [[*left, tree] for i in starts for left in glued(i) for tree in trees(i, stop)]
        return parses if stop else [[]]

    return glued(len(words))


def yield_of(trees):
    return tuple(
        word
        for tree in trees
        for symbol in tree.target
        for word in ([symbol] if symbol >= 0 else yield_of([tree.children[-1 - symbol]]))
    )


def rules_of(trees):
    return [rule for tree in trees for rule in (tree, *rules_of(tree.children))]


def dense_features(models, derivations):
    """[derivation, feature]"""
    yields = Ragged.from_rows(map(yield_of, derivations))
    known = np.where(yields.values < tiny.TARGET_WORDS, yields.values, 0)
    lms = [
        sentence_scores(automaton_of(models.lms, lm), yields.with_values(tokens))
        for lm, tokens in enumerate(models.views.target[known].T[: len(models.lms.streams)])
    ]
    units = [[rule.unit for rule in rules_of(trees)] for trees in derivations]
    counts = [(len(u), -len(trees), -100 * u.count(-1)) for u, trees in zip(units, derivations)]
    scores = [models.table.scores[[unit for unit in u if unit >= 0]].sum(axis=0) for u in units]
    return np.column_stack([-yields.lengths, counts, *lms, scores])


# One template for each site of a parse, in the order of sites.
TEMPLATES = [
    "phrase: source_length first-1 last target_last",
    "link: source target source+1.class2",
    "dropped: source",
    "inserted: target",
    "lexicon: source target.class2",
    "word: target-2.class2 target-1 target",
    "word: target-1 source",
    "word: target source",
    "gap: orientation first last+1 source_length",
    "child: parent_phrase source_phrase",
    "nested: parent source-1",
]


def sparse_features(models, sentence, trees):
    """The firings of `TEMPLATES`, as (template number, *atom values)."""
    source = dict(enumerate(sentence.words.tolist())) | {-1: 1, len(sentence.words): 2}
    fired, history = Counter(), [1, 1]

    def cluster(word):
        return word if word < 3 else 3 + word % 2

    def emit(word, origin):
        fired[5, cluster(history[-2]), history[-1], word] += 1
        fired.update([(6, history[-1], source[origin]), (7, word, source[origin])])
        history.append(word)

    def visit(tree):
        target = [max(word, -1) if word < tiny.TARGET_WORDS else 0 for word in tree.target]
        links = [(tree.positions[i], j) for i, j in _links(models, tree)]
        own = _words(tree)
        fired[0, len(tree.positions), source[own[0] - 1], source[own[-1]], target[-1]] += 1
        fired.update((1, source[i], target[j], cluster(source[i + 1])) for i, j in links)
        fired.update((2, source[i]) for i in own if i not in dict(links))
        for j, symbol in enumerate(tree.target):
            if symbol >= 0:
                fired.update([(3, target[j])] * all(j != k for _, k in links))
                fired.update((4, word, cluster(target[j])) for word in sentence.words.tolist())
                emit(target[j], min(((k, i) for i, k in links if k >= j), default=(0, own[-1]))[1])
            else:
                child = tree.children[-1 - symbol]
                way, size = _orientation(models, tree, symbol), min(child.stop - child.start, 6)
                fired[8, way, source[child.start], source[child.stop], size] += 1
                fired[9, _side(source, tree), _side(source, child)] += 1
                fired.update((10, source[i], source[k - 1]) for i in own for k in _words(child))
                visit(child)

    for tree in trees:
        visit(tree)
    emit(2, len(sentence.words))
    return fired


def _words(tree):
    return [position for position in tree.positions if position is not None]


def _links(models, tree):
    return models.table.links.row(tree.unit).tolist() if tree.unit >= 0 else [(0, 0)]


def _side(source, tree):
    """What a name keeps of the fingerprint of a tree's source side."""
    gaps = iter((-1, -2))
    symbols = [next(gaps) if i is None else source[i] for i in tree.positions]
    return int(fingerprints(Ragged.from_rows([symbols])).astype(np.int32)[0])


def _orientation(models, tree, symbol):
    gaps = [i for i, position in enumerate(tree.positions) if position is None]
    cells = [(i, tree.target.index(-1 - number)) for number, i in enumerate(gaps)]
    across, down = cells[-1 - symbol]
    left = any(i < across and j > down for i, j in cells + _links(models, tree))
    right = any(i > across and j < down for i, j in cells + _links(models, tree))
    return [[0, 3], [2, 1]][left][right]


def named_firings(features):
    """The same form, from the decoder's own extraction."""
    sizes = [len(line.split()) - 1 for line in TEMPLATES]
    return [(int(t), *atoms[: sizes[t]].tolist()) for t, atoms in features.names.tolist()]
