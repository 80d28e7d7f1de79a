"""Tiny random models, and a slow, obvious decoder to check the real one against."""

from collections import Counter
from itertools import product

import numpy as np

from dsmt.align.links import LINK
from dsmt.btu.table import make_table
from dsmt.core.hashing import index_of
from dsmt.core.ragged import Ragged, offsets_of
from dsmt.features.layout import Layout
from dsmt.features.templates import FeatureSettings, compile_templates
from dsmt.features.weights import NAME, SparseVector, Weights, dense_only
from dsmt.lm.ensemble import LanguageModelSettings, assemble, automaton_of, streams_of
from dsmt.lm.kneser_ney import estimate
from dsmt.model.families.phrase_based import PhraseBased
from dsmt.search.forest import Sentence
from dsmt.search.model import DecoderModels, SearchSettings
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.text.views import Views
from tests.lm_scores import sentence_scores

VIEWS = ["word", "class2"]
SOURCE_WORDS, TARGET_WORDS = 7, 9  # source word 6 has no unit


def tiny_models(seed, templates=(), orientations=3, hierarchical=False):
    random = np.random.default_rng(seed)
    sources = [[word] for word in (3, 4, 5)]
    sources += [list(pair) for pair in product((3, 4, 5, 6), repeat=2) if random.random() < 0.5]
    targets, links = [], []
    for source in sources:
        for _ in range(2):
            target = random.integers(3, TARGET_WORDS, random.integers(1, 4)).tolist()
            cells = list(product(range(len(source)), range(len(target))))
            targets.append(target)
            links.append([cell for cell in cells if random.random() < 0.5] or cells[:1])
    rows = Ragged.from_rows(sources)
    table = make_table(
        rows,
        offsets_of([2] * len(sources)),
        Ragged.from_rows(targets),
        Ragged.from_rows(links, LINK),
        -3 * random.random((len(targets), 2), np.float32),
        -random.integers(1, 3, (len(targets), 2, orientations)).astype(np.float32),
        random.integers(1, 9, len(targets)).astype(np.float32),
    )
    views = Views(*(_views(size) for size in (SOURCE_WORDS, TARGET_WORDS)))
    text = Ragged.from_rows(random.integers(3, TARGET_WORDS, (30, 5)).tolist())
    lms = [LanguageModelSettings(order=3), LanguageModelSettings(order=2, target="class2")]
    automata = [estimate(text, 3), estimate(text.with_values(views.target[text.values, 1]), 2)]
    ensemble = assemble(automata, streams_of(lms, VIEWS), index_of(np.empty(0, np.int64)))
    parsed = [template for template, _ in FeatureSettings(templates={"all": templates}).parsed]
    shortlist = np.arange(len(targets), dtype=np.int32)
    layout = Layout.of(PhraseBased.single_features, table, (), VIEWS)
    templates = compile_templates(parsed, VIEWS)
    return DecoderModels(table, shortlist, ensemble, views, templates, hierarchical, layout)


def _views(size):
    return np.array([(word, word if word < 3 else 3 + word % 2) for word in range(size)], np.int32)


def tiny_sentence(seed, length):
    words = np.random.default_rng(seed).integers(3, SOURCE_WORDS, length).astype(np.int32)
    return Sentence(words, np.full(length, TARGET_WORDS + 1, np.int32))


def exact_decoder(models, **settings):
    return PhraseDecoder(models, SearchSettings(beam=20_000, threshold=0, **settings))


def random_weights(seed, decoder, sentence):
    """Random dense weights, and a random weight for every sparse feature of the sentence."""
    random = np.random.default_rng(seed)
    dense = random.normal(size=len(decoder.models.layout))
    search = decoder.search(sentence, dense_only(dense))
    keys = np.unique(search.features(np.arange(len(search.forest.edges))).keys.values)
    values = random.normal(size=len(keys)).astype(np.float32)
    return Weights(dense, SparseVector(keys, values, np.zeros(len(keys), NAME)).table())


def all_derivations(models, sentence, limit):
    """Every derivation, as a list of (start, stop, unit, target words)."""
    words, table = sentence.words.tolist(), models.table
    options = [
        (start, start + len(source), unit, table.targets.row(unit).tolist())
        for number, source in enumerate(row.tolist() for row in table.sources.rows())
        for start in range(len(words))
        if words[start : start + len(source)] == source
        for unit in range(*table.first_unit[number : number + 2])
    ]
    options += [(i, i + 1, -1, [int(sentence.copies[i])]) for i, w in enumerate(words) if w == 6]

    def extend(derivation, left):
        if not left:
            yield derivation
        previous = derivation[-1][1] if derivation else 0
        for option in options if left else ():
            span, gap = set(range(*option[:2])), min(left)
            near = abs(option[0] - previous) <= limit
            if span <= left and near and (option[0] == gap or option[1] - gap <= limit):
                yield from extend([*derivation, option], left - span)

    return list(extend([], set(range(len(words)))))


def yield_of(derivation):
    return tuple(word for option in derivation for word in option[3])


def orientations_of(derivation, hierarchical):
    covered, before = set(), (-1, 0)
    for start, stop, *_ in derivation:
        rightwards = start >= before[1]
        between = set(range(before[1], start) if rightwards else range(stop, before[0]))
        touches = between <= covered if hierarchical else not between
        yield (0 if touches else 3) if rightwards else (1 if touches else 2)
        covered, before = covered | set(range(start, stop)), (start, stop)


def dense_features(models, derivation):
    table, words = models.table, np.array(yield_of(derivation), np.int32)
    known = np.where(words < TARGET_WORDS, words, 0)
    lms = [
        sentence_scores(automaton_of(models.lms, lm), Ragged.from_rows([tokens.tolist()]))[0]
        for lm, tokens in enumerate(models.views.target[known].T)
    ]
    units = [option[2] for option in derivation]
    stops = [0, *(option[1] for option in derivation)]
    distortion = sum(abs(option[0] - stop) for option, stop in zip(derivation, stops))
    reordering = np.zeros(table.reordering.shape[1:])
    ways = orientations_of(derivation, models.hierarchical) if reordering.size else []
    for previous, unit, way in zip([-1, *units], units, ways):
        column = min(way, reordering.shape[1] - 1)
        reordering[0, column] += table.reordering[unit, 0, column] * (unit >= 0)
        reordering[1, column] += table.reordering[previous, 1, column] * (previous >= 0)
    scores = table.scores[[unit for unit in units if unit >= 0]].sum(axis=0)
    counts = [-len(words), len(units), -distortion, -100 * units.count(-1)]
    return np.array([*counts, *lms, *scores, *reordering.ravel()])


# One template for each site, in the order of sites, and what each should fire on.
TEMPLATES = [
    "phrase: source_length first-1 target_last",
    "link: source target source+1.class2",
    "dropped: source",
    "inserted: target",
    "lexicon: source target.class2",
    "word: target-2.class2 target-1 target",
    "enter: orientation first target_first",
    "leave: orientation target_last",
    "jump: previous first jump",
    "skip: skipped source",
    "boundary: target_first-1 first covered_after",
]


def sparse_features(models, sentence, derivation):
    """The firings of `TEMPLATES`, as (template number, *atom values)."""
    source = dict(enumerate(sentence.words.tolist())) | {-1: 1, len(sentence.words): 2}
    fired, history, covered, previous = Counter(), [1, 1], set(), 0
    ways = list(orientations_of(derivation, models.hierarchical))

    def cluster(word):
        return word if word < 3 else 3 + word % 2

    def emit(word):
        fired[5, cluster(history[-2]), history[-1], word] += 1
        history.append(word)

    for place, (start, stop, unit, words) in enumerate(derivation):
        target = [word if word < TARGET_WORDS else 0 for word in words]
        links = models.table.links.row(unit).tolist() if unit >= 0 else [(0, 0)]
        fired[0, stop - start, source[start - 1], target[-1]] += 1
        fired.update(
            (1, source[start + i], target[j], cluster(source[start + i + 1])) for i, j in links
        )
        fired.update((2, source[i]) for i in range(start, stop) if i - start not in dict(links))
        fired.update((3, word) for j, word in enumerate(target) if all(j != k for _, k in links))
        fired.update(
            (4, word, cluster(other)) for word in sentence.words.tolist() for other in target
        )
        fired[6, ways[place], source[start], target[0]] += 1
        fired.update((7, way, target[-1]) for way in ways[place + 1 : place + 2])
        fired[8, source[previous - 1], source[start], start - previous] += 1
        waiting = set(range(start)) - covered
        fired.update((9, source[i], source[j]) for i in waiting for j in range(start, stop))
        fired[10, history[-1], source[start], int(stop in covered)] += 1
        for word in target:
            emit(word)
        covered, previous = covered | set(range(start, stop)), stop
    emit(2)
    fired[8, source[previous - 1], 2, len(sentence.words) - previous] += 1
    return fired


def named_firings(features):
    """The same form, from the decoder's own extraction."""
    sizes = [len(line.split()) - 1 for line in TEMPLATES]
    return [(int(t), *atoms[: sizes[t]].tolist()) for t, atoms in features.names.tolist()]
