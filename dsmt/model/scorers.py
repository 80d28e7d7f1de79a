"""Scorers: further features of a reranker. The built-in ones are Och et al.'s (2004), of trees.

Some list the *events* of a translation: rows of symbols, of which the last is predicted from the
others. Their score is the events' log probability under a Kneser-Ney model of those of the training
pairs, which backs off by forgetting a row's first symbols.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array, Ragged
from dsmt.features.tree_views import NO_WORD, code_of
from dsmt.lm.queries import log_probabilities
from dsmt.model.recipe import Recipe
from dsmt.search.classifier import places_in
from dsmt.text.trees import ROOT, Tree, Word, dependents
from dsmt.text.vocabulary import RESERVED

Event = tuple[str, ...]
_TAG_ORDER = 4
_TOP = Word(NO_WORD, NO_WORD, NO_WORD, ROOT, NO_WORD)  # the head of the roots


class ParsedPair(NamedTuple):
    """A source and one translation. A tree that the scorer did not ask for may be empty."""

    source: Tree
    target: Tree
    length: int  # of the translation, in tokens
    links: list[tuple[int, int]]  # (source position, target position)


class Syntax(NamedTuple):
    """What a model keeps of its training trees."""

    labels: list[str]  # that its templates can read
    tags: list[list[str]]  # of the source and the target, the most frequent first
    scorers: list[str]  # those that list events; the following have a row for each
    symbols: Ragged  # sorted; a symbol's id follows from its place
    cells: Ragged  # an n-gram automaton


def ids_of(symbols: Array, known: Array) -> Array:
    return (places_in(known, symbols) + len(RESERVED)).astype(np.int32)


@dataclass
class Scorer(Plugin):
    trees: tuple[str, ...] = ()  # the sides whose trees it reads; it then gets a `ParsedPair`
    events: bool = False  # whether it gives the pair's events instead of its score

    def __post_init__(self) -> None:
        if not set(self.trees) <= {"source", "target"} or (self.events and not self.trees):
            raise DsmtError(f"The scorer '{self.name}' needs trees=['source'], ['target'] or both.")

    def symbols(self, pairs: Iterable[ParsedPair]) -> Ragged:
        """int64 [event, column] for each pair. No symbol stands in two columns."""
        with self.blamed():
            events = [list(self.function(pair)) for pair in pairs]
            rows = list(chain.from_iterable(events))
            if len(widths := set(map(len, rows)) or {1}) > 1 or 0 in widths:
                raise DsmtError(f"The events of the scorer '{self.name}' must have one length.")
            codes = np.fromiter(map(code_of, chain.from_iterable(rows)), np.int64)
        table = codes.reshape(-1, *widths) + (np.arange(*widths) << 32)
        return Ragged(table, np.cumsum([0, *map(len, events)]))

    def of_trees(self, pairs: list[ParsedPair], syntax: Syntax | None) -> Array:
        if not self.events:
            return self.number_for_each(pairs)
        if not syntax or self.name not in syntax.scorers:
            raise DsmtError(
                f"The scorer '{self.name}' is counted from the training trees, which a model does "
                "not keep. Train with it in rerank.scorers."
            )
        symbols, row = self.symbols(pairs), syntax.scorers.index(self.name)
        owners = np.repeat(np.arange(len(pairs)), symbols.lengths)
        scores = log_probabilities(
            syntax.cells.row(row), ids_of(symbols.values, syntax.symbols.row(row))
        )
        return np.bincount(owners, scores, len(pairs))


scorer = Registry("scorer", Scorer)


def trees_read(recipe: Recipe) -> set[str]:
    """The sides whose trees it reads in translating."""
    sides = {side for name in recipe.scorers if name in scorer for side in scorer[name].trees}
    return sides | ({"source"} if recipe.searches_trees else set())


def trees_needed(recipe: Recipe) -> set[str]:
    """The sides whose trees its training reads."""
    return trees_read(recipe) | ({"target"} if recipe.family.learns_from_trees else set())


@scorer(trees=("target",), events=True)
def tag_lm(pair: ParsedPair) -> Iterator[Event]:
    """An LM over the tags that the parser gives the translation."""
    return _ngrams([word.tag for word in pair.target])


@scorer(trees=("source",), events=True)
def projected_tag_lm(pair: ParsedPair) -> Iterator[Event]:
    """An LM over the source's tags, carried over by the links. It parses no output."""
    tags = ["<unlinked>"] * pair.length
    for i, j in reversed(pair.links):
        tags[j] = pair.source[i].tag
    return _ngrams(tags)


@scorer(trees=("target",), events=True)
def parser_score(pair: ParsedPair) -> Iterator[Event]:
    """log p(tree, words) under a generative parser's model, for the tree that the parser gave.

    A head generates its dependents outwards on each side, until it stops: each one's relation and
    tag given the one before, and then its word.
    """
    tree = pair.target
    below = dependents([word.head for word in tree])
    for place, head in [(ROOT, _TOP), *enumerate(tree)]:
        left = [tree[child] for child in reversed(below[place]) if child < place]
        right = [tree[child] for child in below[place] if child > place]
        for side, children in ("left", left), ("right", right):
            governor, previous, context = head.form.lower(), NO_WORD, f"{side} of {head.tag}"
            for child in children:
                yield governor, previous, context, f"{child.relation} {child.tag}"
                yield governor, child.relation, child.tag, child.form.lower()
                previous = child.relation
            yield governor, previous, context, NO_WORD


@scorer(trees=("target",), events=True)
def unigram_lm(pair: ParsedPair) -> Iterator[Event]:
    """With this, a reranker can divide the words' frequency out of the parser's score."""
    return ((word.form.lower(),) for word in pair.target)


@scorer(trees=("source", "target"))
def tree_agreement(pair: ParsedPair) -> float:
    """Of the target's dependencies between linked words, the share that the source has too, in
    either direction, or that lie within one source word."""
    linked: dict[int, list[int]] = {}
    for i, j in pair.links:
        linked.setdefault(j, []).append(i)
    heads = [word.head for word in pair.source]
    agreeing = [
        any(a in (b, heads[b]) or b == heads[a] for a in linked[place] for b in linked[word.head])
        for place, word in enumerate(pair.target)
        if place in linked and word.head in linked
    ]
    return sum(agreeing) / max(len(agreeing), 1)


def _ngrams(tags: Sequence[str]) -> Iterator[Event]:
    padded = [*["<s>"] * (_TAG_ORDER - 1), *tags, "</s>"]
    return zip(*(padded[first:] for first in range(_TAG_ORDER)))
