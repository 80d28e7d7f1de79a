"""Obvious n-gram models in dictionaries: {n-gram: (log10 probability, log10 back-off)}."""

import io
from collections import Counter, defaultdict
from math import log, log10

import numpy as np

from dsmt.lm.arpa import write_arpa
from dsmt.text.vocabulary import END, RESERVED, START, UNKNOWN

WORDS = [*RESERVED, *(f"w{word}" for word in range(3, 400))]


def random_text(random, sentences, ids, longest=8):
    """Zipfian words, so that counts of every size occur."""
    weights = 1 / np.arange(1, len(ids) + 1)
    lengths = random.integers(0, longest + 1, sentences)
    return [random.choice(ids, length, p=weights / weights.sum()).tolist() for length in lengths]


def kneser_ney(text, order, min_count=1, prune_from=3):
    counts = Counter(
        padded[start : start + n]
        for padded in ((START, *sentence, END) for sentence in text)
        for n in range(1, order + 1)
        for start in range(len(padded) - n + 1)
    )
    predecessors = Counter(ngram[1:] for ngram in counts)
    adjusted = {
        ngram: count if len(ngram) == order or ngram[0] == START else predecessors[ngram]
        for ngram, count in counts.items()
    }
    adjusted = {(UNKNOWN,): 0, (END,): 0} | adjusted
    adjusted.pop((START,), None)
    probability, backoff = {(): 1 / sum(len(ngram) == 1 for ngram in adjusted)}, {}
    for n in range(1, order + 1):
        level = {ngram: count for ngram, count in adjusted.items() if len(ngram) == n}
        discount, by_context = _discounts(Counter(level.values())), defaultdict(list)
        for ngram in level:
            by_context[ngram[:-1]].append(ngram)
        for context, ngrams in by_context.items():
            total = sum(level[ngram] for ngram in ngrams) or 1
            kept = [ngram for ngram in ngrams if n < prune_from or counts[ngram] >= min_count]
            own = {g: (level[g] - discount[min(level[g], 3)]) / total for g in kept}
            backoff[context] = 1 - sum(own.values())
            probability |= {g: own[g] + backoff[context] * probability[g[1:]] for g in kept}
    probability[START,] = 1
    return {g: (log10(p), log10(backoff.get(g, 1))) for g, p in probability.items() if g}


def _discounts(n):
    if n[1] and n[2] and n[3]:
        y = n[1] / (n[1] + 2 * n[2])
        found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
        if min(found) > 0:
            return [0, *found]
    return [0, 0.5, 1, 1.5]


def word_scores(model, text):
    """The textbook back-off rule, in natural logs."""

    def score(ngram):
        if ngram in model:
            return model[ngram][0]
        return model.get(ngram[:-1], (0, 0))[1] + score(ngram[1:])

    padded = [(START, *(w if (w,) in model else UNKNOWN for w in words), END) for words in text]
    return [log(10) * score(s[:stop]) for s in padded for stop in range(2, len(s) + 1)]


def parse_arpa(lines, ids):
    rows = (line.split("\t") for line in lines if "\t" in line)
    return {
        tuple(ids[word] for word in words.split(" ")): (float(score), float(*backoff))
        for score, words, *backoff in rows
    }


def arpa_of(cells, words=WORDS):
    stream = io.StringIO()
    write_arpa(cells, words, stream)
    return stream.getvalue()


def model_of(cells, words=WORDS):
    return parse_arpa(arpa_of(cells, words).split("\n"), {w: i for i, w in enumerate(words)})


def assert_same_model(found, expected, tolerance):
    assert found.keys() == expected.keys()
    difference = np.array([found[ngram] for ngram in expected]) - list(expected.values())
    assert np.abs(difference).max() < tolerance
