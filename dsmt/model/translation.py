"""The translation of a line, made of one piece for each segment, and an account of its score."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array
from dsmt.features.weights import EdgeFeatures, weights_of
from dsmt.metrics.scoring import sentence_scores
from dsmt.model.confidence import WordConfidence, confidence_weights, logistic, pooled
from dsmt.model.decoded import Decoded, Piece
from dsmt.model.matches import Match
from dsmt.model.model import Model
from dsmt.search.forest import Step
from dsmt.text.language import Language
from dsmt.text.tokens import Token
from dsmt.text.writing import between_segments
lazy from dsmt.report.pages import render  # a notebook asks the result itself for its picture


class Share(NamedTuple):
    """What a dense feature, or a group of sparse ones, adds to a score."""

    name: str
    value: float  # for a group, how many of its features fired
    weight: float | None  # a group has none
    score: float


class Judge(Protocol):
    """Who answers, by the model as it is now, what a translation asks only if it is needed."""

    def evidence(self, translations: Sequence[Translation]) -> list[list[Array]]:
        """For each, the `evidence_of` those of its pieces that are not from the memory."""

    def matches(self, line: str, count: int = 3) -> list[Match]: ...


@dataclass(eq=False)
class Translation:
    """The translation of one line."""

    model: Model = field(repr=False)
    judge: Judge = field(repr=False)
    line: str = field(repr=False)
    pieces: list[Piece] = field(repr=False)
    end: str = field(repr=False)  # what follows the last piece
    text: str = field(init=False)
    score: float = field(init=False)

    def __post_init__(self) -> None:
        if len(self.pieces) == 1:
            [piece] = self.pieces
            self.text, self.score = piece.segment.before + piece.text + self.end, piece.score
        else:
            self.text = "".join(gap + piece.text for gap, piece in self._parted()) + self.end
            self.score = float(sum(piece.score for piece in self.pieces))

    def __str__(self) -> str:
        return self.text

    @property
    def from_memory(self) -> bool:
        """Whether it is stored in the memory, whole or sentence by sentence."""
        stored = [piece.from_memory for piece in self.pieces if piece.from_memory or piece.decoded]
        return bool(stored) and all(stored)

    @cached_property
    def confidence(self) -> float:
        """Its expected chrF, from 0 to 1. What comes from the memory counts as right."""
        if not self.text.strip() and any(piece.decoded for piece in self.pieces):
            return 0.0  # every word was dropped
        of_words, of_line = confidence_weights(self.model).T
        evidence, share = pooled(self.pieces, self._evidence, of_words)
        return 1 - share * float(1 - logistic(evidence @ of_line))

    @cached_property
    def word_confidences(self) -> list[WordConfidence]:
        """Each word of the text, with the probability that a reference would have it too."""
        found, offset, evidence = [], 0, iter(self._evidence)
        for gap, piece in self._parted():
            spans, offset = (
                np.array(piece.wording.written.spans) + offset + len(gap),
                offset + len(gap + piece.text),
            )
            chances = np.ones(len(spans))
            if not piece.from_memory:
                chances = logistic(next(evidence) @ confidence_weights(self.model)[:, 0])
            for (start, stop), chance in zip(spans.tolist(), chances.tolist()):
                if start < stop:
                    found.append(WordConfidence(self.text[start:stop], start, stop, chance))
        return found

    @cached_property
    def matches(self) -> list[Match]:
        """The three entries of the memory that are nearest to the line."""
        return self.judge.matches(self.line)

    @cached_property
    def _evidence(self) -> list[Array]:
        return self.judge.evidence([self])[0]

    @property
    def source(self) -> list[str]:
        """The words that the decoder saw."""
        return [token.text for piece in self.pieces for token in piece.wording.source]

    @property
    def tokens(self) -> list[str]:
        """The words that the decoder gave; a glossary's term is one."""
        return [token for piece in self.pieces for token in piece.wording.tokens]

    @cached_property
    def steps(self) -> list[Step]:
        """Its units, in the order of the translation."""
        steps, left, right = [], 0, 0
        for piece in self.pieces:
            for edge, unit, start, stop, target, links in piece.steps:
                target = tuple(right + j for j in target)
                links = tuple((left + i, right + j) for i, j in links)
                steps.append(Step(edge, unit, left + start, left + stop, target, links))
            left, right = left + len(piece.wording.source), right + len(piece.wording.tokens)
        return steps

    @property
    def links(self) -> list[tuple[int, int]]:
        """(source token, target token) for each word link, counting the tokens of the two texts."""
        sources = _TokenIndex(self.model.parts.source.tokens(self.line))
        targets = _TokenIndex(self.model.parts.target.tokens(self.text))
        links, offset = set[tuple[int, int]](), 0
        for gap, piece in self._parted():
            offset += len(gap)
            for i, j in (link for step in piece.steps for link in step.links):
                token, (start, stop) = piece.wording.source[i], piece.wording.written.spans[j]
                written = targets.within(offset + start, offset + stop)
                links.update(
                    (s, t) for s in sources.within(token.start, token.stop) for t in written
                )
            offset += len(piece.text)
        return sorted(links)

    @property
    def features(self) -> dict[str, float]:
        """The dense features' values and any sparse weights' total, as ``sparse``."""
        names, values = feature_table([self])
        return dict(zip(names, values[0].tolist()))

    @property
    def phrases(self) -> list[tuple[str, str]]:
        """Each step's two sides, in the order of the translation. Gaps read X1 and X2."""
        source, tokens = self.source, self.tokens
        return [self._sides(step, source, tokens) for step in self.steps]

    @cached_property
    def shares(self) -> list[Share]:
        """What each dense feature and each group of templates adds. They sum to the score."""
        parts, settings = self.model.parts, self.model.recipe.features
        dense = zip(parts.dense_names, self.dense.tolist(), parts.weights.dense.tolist())
        shares = [Share(name, value, weight, value * weight) for name, value, weight in dense]
        counts, scores = np.zeros((2, len(settings.groups)))
        searches = [piece.decoded for piece in self.pieces if piece.decoded]
        for fired, decoded in zip(self.edge_features, searches):
            groups = settings.template_groups[fired.names["template"]]
            np.add.at(counts, groups, 1)
            np.add.at(scores, groups, weights_of(decoded.sparse_weights, fired.keys.values))
        for name, count, score in zip(settings.groups, counts.tolist(), scores.tolist()):
            shares.append(Share(f"sparse.{name}", int(count), None, score))
        if self.model.recipe.family.sums_derivations:
            rest = self.score - sum(share.score for share in shares)
            shares.append(Share("other_derivations", rest, 1.0, rest))
        return shares

    @property
    def dense(self) -> Array:
        return _dense_table([self])[0]

    @property
    def edge_features(self) -> list[EdgeFeatures]:
        """Those of each piece that was searched for."""
        searched = [(piece.decoded.features, piece.rank) for piece in self.pieces if piece.decoded]
        return [shared.edges.take(shared.uses.row(rank)) for shared, rank in searched]

    @property
    def decoded(self) -> Decoded:
        """The search that found it, if one search did."""
        if len(self.pieces) != 1 or not self.pieces[0].decoded:
            raise DsmtError("This translation did not come from one search. Use Translator.derive.")
        return self.pieces[0].decoded

    @property
    def edges(self) -> Array:
        """Its edges in the forest of that search."""
        return self.decoded.derivations.edges.row(self.pieces[0].rank)

    def _repr_html_(self) -> str:
        return _drawn(derivation=self)

    def _sides(self, step: Step, words: list[str], tokens: list[str]) -> tuple[str, str]:
        parts, table = self.model.parts, self.model.parts.generative.table
        if step.unit >= 0 and (table.targets.row(step.unit) < 0).any():
            source = table.sources.row(table.source_of(step.unit))
            return spell(parts.source, source), spell(parts.target, table.targets.row(step.unit))
        target = (tokens[place] for place in step.target)
        return " ".join(words[step.start : step.stop]), " ".join(target)

    def _parted(self) -> Iterator[tuple[str, Piece]]:
        """Each piece, and what stands before it."""
        last = ""
        for piece in self.pieces:
            gap, start, text = piece.segment.before, piece.segment.start, piece.text
            if last and text and len(gap) < 2 and not self.model.parts.target.tokenized:
                sides = self.line[start - len(gap) - 1] + self.line[start]
                gap = between_segments(gap, sides, last + text[0])
            yield gap, piece
            last = text[-1:]


class KBestList(list[Translation]):
    """The translations of one line, best first."""

    def bleu(self, *references: str) -> list[float]:
        """The sentence BLEU of each, as sacrebleu smooths it."""
        tokenized = self[0].model.parts.target.tokenized
        scores = sentence_scores([each.text for each in self], [references] * len(self), tokenized)
        return [each.score for each in scores]

    def _repr_html_(self) -> str:
        return _drawn(kbest=self)


def prefetch_evidence(translations: Sequence[Translation]) -> None:
    """Ready the confidence of one translator's results, which is quicker than one by one."""
    if translations:
        for each, evidence in zip(translations, translations[0].judge.evidence(translations)):
            each._evidence = evidence


def spell(language: Language, symbols: Array) -> str:
    """One side of a unit. A rule's gaps read X1 and X2."""
    words = language.vocabulary.words
    return " ".join(words[word] if word >= 0 else f"X{-word}" for word in symbols.tolist())


def _drawn(**result: Any) -> str:
    return render("notebook.html", **result)


class _TokenIndex:
    def __init__(self, tokens: list[Token]) -> None:
        self.starts, self.stops = [t.start for t in tokens], [t.stop for t in tokens]

    def within(self, start: int, stop: int) -> range:
        """The tokens that overlap some characters."""
        last = bisect_left(self.starts, stop) if stop > start else 0
        return range(bisect_right(self.stops, start), last)


def _dense_table(translations: Sequence[Translation]) -> Array:
    table, uses = (
        np.zeros((len(translations), len(translations[0].model.layout))),
        defaultdict(list),
    )
    for row, translation in enumerate(translations):
        for piece in translation.pieces:
            uses[piece.decoded].append((row, piece.rank))
    for decoded, places in uses.items():
        if decoded:
            rows, ranks = np.array(places).T
            table[rows] += decoded.dense[ranks]
    return table


def feature_table(translations: Sequence[Translation]) -> tuple[list[str], Array]:
    """The names of `Translation.features`, and a row of values for each translation of one line."""
    model = translations[0].model
    names, dense = model.parts.dense_names, _dense_table(translations)
    if not model.has_sparse or not model.recipe.family.scores_sparse_features:
        return names, dense
    sparse = [each.score for each in translations] - dense @ model.parts.weights.dense
    return [*names, "sparse"], np.column_stack([dense, sparse])
