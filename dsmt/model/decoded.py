"""The translations that a search found for one segment, and how each is written as text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from dsmt.core.ragged import Array
from dsmt.features.dense import COPIED
from dsmt.features.weights import SparseVector, weights_of
from dsmt.model.encoding import Codec, Reading
from dsmt.model.model import Model
from dsmt.search.constraints import ORDINARY
from dsmt.search.forest import Decoder, Search, Step
from dsmt.search.kbest import Derivations
from dsmt.search.kbest_features import SharedFeatures, shared_features
from dsmt.search.listing import Listing, SearchListing
from dsmt.text.segments import Segment
from dsmt.text.tokens import CLAUSE_SPACE, LITERALS, Kind, Token
from dsmt.text.writing import Output, Span, Writer, Written

Unknown = Literal["guess", "copy", "mark", "drop"]


class Wording(NamedTuple):
    """A translation word by word."""

    source: list[Token]  # the words that the decoder saw
    tokens: list[str]  # the words that it gave; a glossary's term is one
    written: Written  # with a span for each of the tokens


@dataclass(eq=False)
class Decoded:
    """Some derivations of one segment. What its `listing` cannot tell is searched for again."""

    model: Model
    decoder: Decoder
    codec: Codec
    reading: Reading
    derivations: Derivations
    listing: Listing | None
    reranked: tuple[Array, Array] | None = None  # a reranker's features, and what each scores
    unknown: Unknown = "copy"

    @property
    def search(self) -> Search:
        if isinstance(self.listing, SearchListing):
            return self.listing.search
        return self.decoder.search(self.reading.sentence, self.model.parts.weights)

    def forget_search(self) -> None:
        """A search is large, so results do not hold on to one."""
        if isinstance(self.listing, SearchListing):
            self.listing = None

    def freeze(self) -> None:
        """Note all that depends on the weights, before the model learns and changes them."""
        if isinstance(self.listing, SearchListing):  # which `forget_search` drops
            self.steps = self.steps
        fired = self.features.edges
        values = weights_of(self.sparse_weights, fired.keys.values).astype(np.float32)
        self.sparse_weights = SparseVector(fired.keys.values, values, fired.names).table()

    @cached_property
    def sparse_weights(self) -> Array:
        """A hash table with at least the weights of its `features`."""
        return self.model.parts.weights.sparse

    @cached_property
    def steps(self) -> list[list[Step]]:
        listing = self.listing or SearchListing(self.search, self.derivations)
        return list(map(listing.steps, range(len(self.derivations.scores))))

    @cached_property
    def features(self) -> SharedFeatures:
        listed = self.listing and self.listing.features
        return listed or shared_features(self.search, self.derivations.edges)

    @cached_property
    def dense(self) -> Array:
        return self.features.dense

    def pieces(self) -> list[Piece]:
        (scores, yields, _), segment, pieces = self.derivations, self.reading.segment, []
        tokens, bounds = self.codec.tokens(yields.values), yields.offsets.tolist()
        plain_text = self._writer.plain_text if self.unknown in ("guess", "copy") else None
        for rank, score in enumerate(scores.tolist()):
            text = plain_text and plain_text(tokens[bounds[rank] : bounds[rank + 1]])
            wording = None if text else self.wording(rank)
            text = wording.written.text if wording else text
            pieces.append(Piece(segment, text or "", wording, score, self, rank))
        return pieces

    def wording(self, rank: int) -> Wording:
        words = self.derivations.yields.row(rank)
        tokens = self.codec.tokens(words)
        outputs = self._outputs(tokens, words, self.steps[rank])
        written = self._writer.write([output for output, _ in outputs])
        spans: list[Span] = [(0, 0)] * len(tokens)
        for (output, place), span in zip(outputs, written.spans):
            if place is not None:
                spans[place] = span
                if output.copy_of is not None:
                    tokens[place] = self._writer.copies[output.copy_of]
        return Wording(self._source, tokens, Written(written.text, spans))

    def _outputs(
        self, tokens: list[str], words: Array, steps: list[Step]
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
                if step.unit >= 0:
                    # Tokenised text keeps the model's own spelling of a number.
                    if not self.codec.target.tokenized and values[words[place]] != ORDINARY:
                        kept = (i for i in links if segment.tokens[i].kind in LITERALS)
                        output = Output(word, unit, links, next(kept, None))
                elif step.unit != COPIED:  # a word of a typed prefix
                    pass
                elif self._is_kept(step.start):
                    output = Output(word, unit, links, unit[0])
                elif self.codec.target.tokenized or _is_a_word(segment.tokens[unit[0]]):
                    shown = "" if self.unknown == "drop" else word
                    output = Output(shown, unit, links, marked=self.unknown == "mark")
                found.append((place, output, place))
            done += len(step.target)
        return [(output, place) for _, output, place in sorted(found, key=lambda each: each[0])]

    def _is_kept(self, position: int) -> bool:
        """Whether a source word is a term, or a number or code that the search has kept."""
        kind = self.reading.segment.tokens[self.reading.origins[position]].kind
        return kind == Kind.TERM or (kind in LITERALS and self.codec.values is not None)

    @cached_property
    def _writer(self) -> Writer:
        codec, reading = self.codec, self.reading
        return Writer(codec.source, codec.target, reading.segment, reading.words)

    @cached_property
    def _source(self) -> list[Token]:
        tokens, reading = self.reading.segment.tokens, self.reading
        return [tokens[i]._replace(text=text) for i, text in zip(reading.origins, reading.tokens)]


@dataclass(eq=False, slots=True)
class Piece:
    """The translation of one segment. One that was not searched for has a single step."""

    segment: Segment
    text: str
    known_wording: Wording | None  # if it was needed for the text
    score: float = 0.0
    decoded: Decoded | None = None
    rank: int = 0  # among its derivations
    only_step: Step | None = None  # if it was not searched for
    from_memory: bool = False

    @property
    def wording(self) -> Wording:
        if self.known_wording is None:
            assert self.decoded
            self.known_wording = self.decoded.wording(self.rank)
        return self.known_wording

    @property
    def words(self) -> list[str]:
        """The decoder's words, with labels for numbers and codes."""
        if not self.decoded:
            return self.wording.tokens
        return self.decoded.codec.tokens(self.decoded.derivations.yields.row(self.rank))

    @property
    def steps(self) -> list[Step]:
        return self.decoded.steps[self.rank] if self.decoded else [*filter(None, [self.only_step])]


def _is_a_word(token: Token) -> bool:
    """Only words count as unknown; a sign that the model lacks is always copied."""
    return token.is_lexical and token.text != CLAUSE_SPACE
