"""A translation of a line, and the pieces that it is made of: one for each segment."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.dense import COPIED
from dsmt.model.encoding import Codec, Reading
from dsmt.model.model import Model
from dsmt.search.constraints import ORDINARY
from dsmt.search.forest import Search, Step
from dsmt.search.kbest_features import shared_features
from dsmt.text.segments import Segment
from dsmt.text.tokens import CLAUSE_SPACE, LITERALS, Kind, Token
from dsmt.text.writing import Output, Span, Writer, Written, between_segments, joined

Unknown = Literal["guess", "copy", "mark", "drop"]


@dataclass(eq=False)
class Decoded:
    """One segment's search, and what is needed to read it."""

    model: Model
    reading: Reading
    codec: Codec
    search: Search

    def piece(self, score: float, words: Array, edges: Array, unknown: Unknown) -> "Piece":
        """The derivation with these `edges`, which yields these `words`."""
        tokens, segment = self.codec.tokens(words), self.reading.segment
        if self._is_plain and unknown in ("guess", "copy"):  # so the links are not needed yet
            written = joined(tokens, ["", *[" "] * len(tokens)])
            return Piece(segment, self._source, tokens, written, None, score, self, edges)
        steps = self.search.steps(edges)
        outputs = self._outputs(tokens, words, steps, unknown)
        written = self._writer.write([output for output, _ in outputs])
        spans: list[Span] = [(0, 0)] * len(tokens)
        for (output, place), span in zip(outputs, written.spans):
            if place is not None:
                spans[place] = span
                if output.copy_of is not None:
                    tokens[place] = self._writer.copies[output.copy_of]
        source, written = self._source, Written(written.text, spans)
        return Piece(segment, source, tokens, written, steps, score, self, edges)

    def _outputs(
        self, tokens: list[str], words: Array, steps: list[Step], unknown: Unknown
    ) -> list[tuple[Output, int | None]]:
        """What to write for each word and its position, and for each unit that has no word."""
        origins, segment = self.reading.origins, self.reading.segment
        values = self.reading.sentence.constraints.target_values
        found, done = list[tuple[float, Output, int | None]](), 0
        for step in steps:
            unit = origins[step.start], origins[step.stop - 1] + 1
            if not step.target and step.stop - step.start == 1:
                found.append((done - 0.5, Output("", unit, []), None))
            for place in step.target:
                links, word = [origins[i] for i, j in step.links if j == place], tokens[place]
                output = Output(word, unit, links)
                if step.unit != COPIED:
                    # Tokenised text keeps the model's own spelling of a number.
                    if not self.codec.target.tokenized and values[words[place]] != ORDINARY:
                        kept = (i for i in links if segment.tokens[i].kind in LITERALS)
                        output = Output(word, unit, links, next(kept, None))
                elif self._is_kept(step.start):
                    output = Output(word, unit, links, unit[0])
                elif self.codec.target.tokenized or _is_a_word(segment.tokens[unit[0]]):
                    shown = "" if unknown == "drop" else word
                    output = Output(shown, unit, links, marked=unknown == "mark")
                found.append((place, output, place))
            done += len(step.target)
        return [(output, place) for _, output, place in sorted(found, key=lambda each: each[0])]

    def _is_kept(self, position: int) -> bool:
        """Whether a source word is a term, or a number or code that the search has kept."""
        kind = self.reading.segment.tokens[self.reading.origins[position]].kind
        return kind == Kind.TERM or (kind in LITERALS and self.codec.values is not None)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether a translation is just its words, with spaces between."""
        kinds = {token.kind for token in self.reading.segment.tokens}
        return self.codec.target.tokenized and kinds <= {Kind.WORD}

    @cached_property
    def _writer(self) -> Writer:
        codec, reading = self.codec, self.reading
        return Writer(codec.source, codec.target, reading.segment, reading.words)

    @cached_property
    def _source(self) -> list[Token]:
        tokens, reading = self.reading.segment.tokens, self.reading
        return [tokens[i]._replace(text=text) for i, text in zip(reading.origins, reading.tokens)]


@dataclass(eq=False)
class Piece:
    """The translation of one segment. One that was not searched for has a single step."""

    segment: Segment
    source: list[Token]  # the words that the decoder saw
    tokens: list[str]  # the words that it gave; a glossary's term is one
    written: Written  # with a span for each of the tokens
    known_steps: list[Step] | None
    score: float = 0.0
    decoded: Decoded | None = None  # a very long line does not keep its searches
    edges: Array | None = None
    dense: Array | None = None  # its features, once they are measured
    from_memory: bool = False

    @property
    def steps(self) -> list[Step]:
        if self.known_steps is None:
            assert self.decoded and self.edges is not None
            self.known_steps = self.decoded.search.steps(self.edges)
        return self.known_steps

    def forget_search(self) -> None:
        self.known_steps, self.decoded = self.steps, None


@dataclass(eq=False)
class Translation:
    """The translation of one line."""

    model: Model = field(repr=False)
    line: str = field(repr=False)
    pieces: list[Piece] = field(repr=False)
    end: str = field(repr=False)  # what follows the last piece
    text: str = field(init=False)
    score: float = field(init=False)

    def __post_init__(self) -> None:
        self.text = "".join(gap + piece.written.text for gap, piece in self._parted()) + self.end
        self.score = float(sum(piece.score for piece in self.pieces))

    def __str__(self) -> str:
        return self.text

    @property
    def from_memory(self) -> bool:
        """Whether it is stored in the memory, whole or sentence by sentence."""
        stored = [
            piece.from_memory
            for piece in self.pieces
            if piece.from_memory or piece.edges is not None
        ]
        return bool(stored) and all(stored)

    @property
    def source(self) -> list[str]:
        """The words that the decoder saw."""
        return [token.text for piece in self.pieces for token in piece.source]

    @property
    def tokens(self) -> list[str]:
        """The words that the decoder gave; a glossary's term is one."""
        return [token for piece in self.pieces for token in piece.tokens]

    @cached_property
    def steps(self) -> list[Step]:
        """Its units, in the order of the translation."""
        steps, left, right = [], 0, 0
        for piece in self.pieces:
            for edge, unit, start, stop, target, links in piece.steps:
                target = tuple(right + j for j in target)
                links = tuple((left + i, right + j) for i, j in links)
                steps.append(Step(edge, unit, left + start, left + stop, target, links))
            left, right = left + len(piece.source), right + len(piece.tokens)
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
                token, (start, stop) = piece.source[i], piece.written.spans[j]
                written = targets.within(offset + start, offset + stop)
                links.update(
                    (s, t) for s in sources.within(token.start, token.stop) for t in written
                )
            offset += len(piece.written.text)
        return sorted(links)

    @property
    def features(self) -> dict[str, float]:
        """The dense features' values and any sparse weights' total, as ``sparse``."""
        names, values = feature_table([self])
        return dict(zip(names, values[0].tolist()))

    @property
    def decoded(self) -> Decoded:
        """The search that found it, if one search did."""
        if len(self.pieces) != 1 or not self.pieces[0].decoded:
            raise DsmtError("This translation did not come from one search. Use Translator.derive.")
        return self.pieces[0].decoded

    @property
    def edges(self) -> Array:
        """Its edges in the forest of that search."""
        assert self.decoded and self.pieces[0].edges is not None
        return self.pieces[0].edges

    def _parted(self) -> Iterator[tuple[str, Piece]]:
        """Each piece, and what stands before it."""
        last = ""
        for piece in self.pieces:
            gap, start, text = piece.segment.before, piece.segment.start, piece.written.text
            if last and text and len(gap) < 2 and not self.model.parts.target.tokenized:
                sides = self.line[start - len(gap) - 1] + self.line[start]
                gap = between_segments(gap, sides, last + text[0])
            yield gap, piece
            last = text[-1:]


def _is_a_word(token: Token) -> bool:
    """Only words count as unknown; a sign that the model lacks is always copied."""
    return token.is_lexical and token.text != CLAUSE_SPACE


class _TokenIndex:
    def __init__(self, tokens: list[Token]) -> None:
        self.starts, self.stops = [t.start for t in tokens], [t.stop for t in tokens]

    def within(self, start: int, stop: int) -> range:
        """The tokens that overlap some characters."""
        last = bisect_left(self.starts, stop) if stop > start else 0
        return range(bisect_right(self.stops, start), last)


def measure(pieces: Sequence[Piece]) -> None:
    """Give the pieces that a search found their dense features."""
    unmeasured = sorted(
        dict.fromkeys(p for p in pieces if p.dense is None), key=lambda piece: id(piece.decoded)
    )
    for decoded, group in groupby(unmeasured, lambda piece: piece.decoded):
        if decoded:
            own = list(group)
            edges = [piece.edges for piece in own if piece.edges is not None]
            derivations = Ragged(np.concatenate(edges), offsets_of(list(map(len, edges))))
            for piece, row in zip(own, shared_features(decoded.search, derivations).dense):
                piece.dense = row


def feature_table(translations: Sequence[Translation]) -> tuple[list[str], Array]:
    """The names of `Translation.features`, and a row of values for each translation of one line."""
    model = translations[0].model
    measure([piece for each in translations for piece in each.pieces])
    names = model.parts.dense_names
    dense = np.zeros((len(translations), len(names)))
    for row, each in zip(dense, translations):
        row += sum(piece.dense for piece in each.pieces if piece.dense is not None)
    if not len(model.parts.sparse_names) or model.recipe.local:  # whose dense feature has them all
        return names, dense
    sparse = [each.score for each in translations] - dense @ model.parts.weights.dense
    return [*names, "sparse"], np.column_stack([dense, sparse])
