"""What speaks for or against each word of a translation, for `confidence` to weigh.

Logarithms are divided by `_LOG_SCALE`, so that every kind of evidence has a like range.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dsmt.btu.table import FORWARD, find_source
from dsmt.core.ragged import Array, Ragged
from dsmt.core.records import keys_for
from dsmt.features.dense import COPIED
from dsmt.lm.queries import log_probabilities, ngrams_of
from dsmt.model.confidence import USUAL_WEIGHTS
from dsmt.model.decoded import Decoded, Piece
from dsmt.model.model import Bitext, Model
from dsmt.search.decision import probabilities
from dsmt.text.tokens import Kind
from dsmt.text.vocabulary import END, UNKNOWN

RIVALS = 30  # the length of the k-best list that votes
_NEIGHBOURS = 8
_LM_ORDER, _SMOOTHING, _LOG_SCALE, _FLAT = 4, 1.0, 4.0, 0.3
Evidence = dict[str, Any]  # by name: a value for each word, or one for all


def evidence_of(model: Model, piece: Piece, rivals: Decoded | None) -> Array:
    """[word, evidence], given the segment's k-best list by the latest `model`, if it has one."""
    tokens = piece.words
    found: Evidence = {
        "bias": 1.0,
        "is punctuation": [not any(map(str.isalnum, t)) for t in tokens],
    }
    if not rivals:
        found["its segment is copied"] = 1.0
    elif tokens:
        reading, words = rivals.reading, rivals.codec.target_ids(tokens)
        source = reading.sentence.words
        links = np.zeros((len(words), len(source)))
        for i, j in (link for step in piece.steps for link in step.links):
            links[j, min(i, len(source) - 1)] = 1  # a guess may since have been learnt as one word
        found |= _of_rivals(words, rivals) | _of_lm(model, words) | _of_units(piece)
        found |= _of_lexicon(model, reading.seen, tokens) | _of_source(rivals)
        similarities, near = model.neighbours(source, _NEIGHBOURS)
        found |= _of_letters(rivals, tokens, near)
        if len(similarities):
            found |= _of_neighbours(similarities, near, source, words, links)
    columns = np.zeros((len(USUAL_WEIGHTS), len(tokens)))
    for row, name in enumerate(USUAL_WEIGHTS):
        columns[row] = found.get(name, 0.0)
    return columns.T


def _occurrences(words: Array, rows: Ragged) -> tuple[Array, Array]:
    """[word, row]: whether a row has each word, and the share of that word's two bigrams."""
    text = np.insert(rows.values, rows.offsets[1:], END)
    owners = np.repeat(np.arange(rows.size), rows.lengths + 1)

    def found_in(ours: Array, theirs: Array) -> Array:
        places, found = np.nonzero(ours[:, None] == theirs)
        has_it = np.zeros((len(ours), rows.size))
        has_it[places, owners[found]] = 1
        return has_it

    def bigrams(ended: Array) -> Array:
        return np.append(END, ended[:-1]).astype(np.int64) << 32 | ended

    pairs = found_in(bigrams(np.append(words, END)), bigrams(text))
    return found_in(words, text), (pairs[:-1] + pairs[1:]) / 2


def _of_rivals(words: Array, rivals: Decoded) -> Evidence:
    scores, yields, _ = rivals.derivations
    chances, flat = (probabilities(each * scores / rivals.model.nat) for each in (1, _FLAT))
    unigrams, bigrams = _occurrences(words, yields)
    return {
        "posterior": unigrams @ chances,
        "posterior of its bigrams": bigrams @ chances,
        "flat posterior of its bigrams": bigrams @ flat,
    }


def _of_lm(model: Model, words: Array) -> Evidence:
    if model.word_lm is None:
        return {}
    ngrams = ngrams_of(np.append(words, np.int32(END)), _LM_ORDER)
    logs = log_probabilities(model.word_lm.cells, ngrams).clip(-3 * _LOG_SCALE) / _LOG_SCALE
    return {"log p(word | history)": logs[:-1], "log p(next word | history)": logs[1:]}


def _of_units(piece: Piece) -> Evidence:
    assert piece.decoded
    table, source, length = (
        piece.decoded.model.parts.generative.table,
        piece.wording.source,
        len(piece.wording.tokens),
    )
    units, sizes, is_literal = np.full(length, COPIED), np.ones(length), np.zeros(length, bool)
    for step in piece.steps:
        units[list(step.target)], sizes[list(step.target)] = step.unit, len(step.target)
        for i, j in step.links:
            is_literal[j] |= source[i].kind != Kind.WORD
    counts, forward, is_listed = np.zeros(length), np.zeros(length), units >= 0
    counts[is_listed] = table.counts[units[is_listed]]
    if table.scores.shape[1] > FORWARD and is_listed.any():
        forward[is_listed] = np.exp(table.log_probabilities(units[is_listed])[0][:, FORWARD])
    return {
        "log count of its unit": np.log1p(counts) / _LOG_SCALE,
        "log length of its unit": np.log(sizes),
        "p(target | source) of its unit": forward,
        "is copied": ~is_listed & ~is_literal,
        "is a literal": is_literal,
    }


def _of_lexicon(model: Model, source: list[str], target: list[str]) -> Evidence:
    if not model.aligner:
        return {}
    cells, _, rarity = model.aligner.lifts(source, target, _SMOOTHING)
    forward = (cells.forward / rarity[1]).clip(np.exp(-3 * _LOG_SCALE), 1)
    backward = (cells.backward.max(axis=1) / rarity[0]).clip(0, 1)
    counts = model.aligner.stored.totals[0, 0] / rarity[0]
    return {
        "p(word | source)": forward.max(axis=0),
        "log p(word | source)": np.log(forward.max(axis=0)) / _LOG_SCALE,
        "log count of its source": np.log(counts[forward.argmax(axis=0)]) / _LOG_SCALE,
        "mean p(source word | translation)": backward.mean(),
    }


def _of_source(rivals: Decoded) -> Evidence:
    parts, reading = rivals.model.parts, rivals.reading
    words, index = reading.sentence.words, parts.generative.table.index
    listed = sum(find_source(index, key) >= 0 for key in keys_for(words[:-1], words[1:]).tolist())
    return {
        "log length of the source": np.log(len(words)) / _LOG_SCALE,
        "share of unknown words": np.mean(
            [w not in parts.source.vocabulary for w in reading.words]
        ),
        "share of bigrams in the table": (listed + 0.5) / len(words),
    }


def _of_letters(rivals: Decoded, tokens: list[str], near: Bitext) -> Evidence:
    """Likeness in letters, which chrF counts: to the rivals, and to the neighbours' targets."""
    parts, (scores, yields, _) = rivals.model.parts, rivals.derivations
    chances = probabilities(scores / rivals.model.nat)
    of_rivals = _likeness(tokens, map(rivals.codec.tokens, yields.rows()))
    of_targets = _likeness(tokens, map(parts.target.vocabulary.decode, near.target.rows()))
    of_sources = _likeness(
        rivals.reading.words, map(parts.source.vocabulary.decode, near.source.rows())
    )
    nearest = of_sources.argmax()
    return {
        "expected likeness to a rival": of_rivals @ chances,
        "entropy": -chances @ np.log(chances + 1e-30) / np.sqrt(len(tokens)),
        "likeness of the neighbours' sources": of_sources.mean(),
        "likeness of the neighbours' targets": of_targets.mean(),
        "the nearest's target is more alike": of_sources[nearest]
        * (of_targets - of_sources)[nearest],
        "log letters of a word": np.log(np.mean(list(map(len, tokens)))),
    }


def _likeness(words: list[str], others: Iterable[list[str]]) -> Array:
    """Dice's coefficient of the sets of four letters in a row; one 0 if there are no `others`."""

    def quadgrams(tokens: list[str]) -> set[str]:
        text = f"  {''.join(tokens)}  "
        return {text[start : start + 4] for start in range(len(text) - 3)}

    own = quadgrams(words)
    shares = [2 * len(own & each) / (len(own) + len(each)) for each in map(quadgrams, others)]
    return np.array(shares or [0.0])


def _of_neighbours(
    similarities: Array, text: Bitext, source: Array, words: Array, links: Array
) -> Evidence:
    """Whether the most similar pairs translate a word's source so too."""
    has_source, has_phrase = _occurrences(np.where(source == UNKNOWN, -1, source), text.source)
    has_word, has_bigram = _occurrences(words, text.target)
    # [word, neighbour]: how far the neighbour has the word's source, and has it in this context.
    per_link = links / links.sum(axis=1, keepdims=True).clip(1)
    relevant, in_context = per_link @ has_source, per_link @ has_phrase
    weights = relevant * similarities * (0.3 + in_context)
    total = weights.sum(axis=1) + 0.1
    return {
        "neighbours agree": (weights * has_word).sum(axis=1) / total,
        "neighbours disagree": (weights * (1 - has_word)).sum(axis=1) / total,
        "similarity of a neighbour with its bigrams": (has_bigram * similarities).max(axis=1),
        "neighbours' bigrams that it lacks": (in_context * (1 - has_bigram) * similarities).mean(
            axis=1
        ),
        "similarity of the nearest": similarities[0],
        "the nearest agrees": similarities[0] * has_word[:, 0],
        "the nearest disagrees": similarities[0] * relevant[:, 0] * (1 - has_word[:, 0]),
        "share of the neighbours that have it": has_word.mean(axis=1),
    }
