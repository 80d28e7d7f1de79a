"""Text in, translations out.

A line is sought in the memory, and else cut into segments. Each of those is sought there too, and
else decoded.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.parallel import all_cores, streaming_map
from dsmt.core.settings import Settings
from dsmt.features.dense import COPIED
from dsmt.model.directory import load_model
from dsmt.model.memory import recall
from dsmt.model.model import Model
from dsmt.model.recipe import validated
from dsmt.model.translation import Decoded, Piece, Translation, Unknown, measure
from dsmt.model.values import has_signs
from dsmt.search.decision import DecisionRule
from dsmt.search.forest import NONE, Step
from dsmt.text.glossary import Glossary, has_term
from dsmt.text.language import Language
from dsmt.text.segments import LONGEST_SEGMENT, Segment
from dsmt.text.tokens import MARKUP, Kind, Token
from dsmt.text.writing import Output, Writer, Written

MAX_KBEST = 100_000
_USUAL_BEAM = 500


class _Chain(NamedTuple):
    """The pieces of a line so far, last first, so that the entries of a k-best list share them."""

    regret: float  # by how much they trail the best of their segments
    piece: Piece | None = None
    earlier: "_Chain | None" = None

    def pieces(self) -> list[Piece]:
        found, chain = [], self
        while chain.piece and chain.earlier:
            found.append(chain.piece)
            chain = chain.earlier
        return found[::-1]


class Translator:
    """Loads a model once. Threads may share it."""

    _result = Translation  # a subclass may give results that can do more

    def __init__(
        self,
        model: Model | str | Path,
        beam: int | None = None,
        unknown: Unknown = "guess",
        decision: DecisionRule | None = None,
        glossary: Iterable[tuple[str, str]] = (),
        memory: bool = True,
    ) -> None:
        """A `decision` rule takes the place of the model's own, and of its reranker. Without
        `memory`, even the sources of the training text are decoded."""
        if unknown not in get_args(Unknown):
            raise DsmtError(f"unknown must be one of {', '.join(get_args(Unknown))}.")
        self.model = model if isinstance(model, Model) else load_model(model)
        recipe, self.unknown, self.memory = self.model.recipe, unknown, memory
        search = _changed(recipe.search, beam=beam)
        # Long lists and wide beams are asked for to see more, so the threshold gives way to them.
        threshold = search.threshold * max(1.0, search.beam / max(recipe.search.beam, _USUAL_BEAM))
        self.decoder = self.model.decoder(_changed(search, threshold=threshold))
        self._listing_decoder = self.model.decoder(_changed(search, threshold=0.0))
        self.decision = _changed(recipe.decision, rule=decision) if decision else None
        terms = list(glossary)
        self.glossary = Glossary(terms, self.model.parts.source.tokens)
        self.choices: dict[str, Any] = {
            "beam": beam,
            "unknown": unknown,
            "decision": decision,
            "glossary": terms,
            "memory": memory,
        }
        _check_direction(terms, self.model.parts.source)

    def translate(self, line: str) -> Translation:
        return self.kbest(line, 1)[0]

    def kbest(self, line: str, k: int) -> list[Translation]:
        """Up to `k` distinct translations, best first."""
        tokens = self._tokens(line, k)
        start, stop = len(line) - len(line.lstrip()), len(line.rstrip())
        edges = ("", "") if self.model.parts.source.tokenized else (line[:start], line[stop:])
        words = [token for token in tokens if token.kind not in MARKUP]
        stored = self._recalled(Segment(line, edges[0], start, stop, words, [], [], []), False)
        found = [self._result(self.model, line, [stored], edges[1])] if stored else []
        if len(found) < k:
            found += self._translations(line, tokens, k, whole=False)
        return _distinct(found)[:k]

    def derive(self, line: str, k: int) -> list[Translation]:
        """Like `kbest`, but by one search of the whole line, and never from the memory."""
        return _distinct(self._translations(line, self._tokens(line, k), k, whole=True))

    def translate_all(self, lines: Iterable[str], jobs: int | None = None) -> Iterator[Translation]:
        """Translate on `jobs` threads, in order, yielding each line as soon as it is ready."""
        if isinstance(lines, str):
            raise DsmtError("translate_all takes a list of lines; use translate for one string.")
        return streaming_map(self.translate, lines, jobs or all_cores())

    def _tokens(self, line: str, k: int) -> list[Token]:
        if not 1 <= k <= MAX_KBEST:
            raise DsmtError(f"k must be from 1 to {MAX_KBEST:,}, not {k}.")
        if len(line) > MAX_LINE_LENGTH:
            raise DsmtError(f"A line may have at most {MAX_LINE_LENGTH:,} characters.")
        return self.glossary.apply(line, self.model.parts.source.tokens(line))

    def _translations(
        self, line: str, tokens: list[Token], k: int, whole: bool
    ) -> list[Translation]:
        segments, end = self.model.parts.source.segments(line, tokens, whole)
        keeps_signs = not self.model.parts.source.tokenized and has_signs(tokens)
        chains = [_Chain(0.0)]
        for segment in segments:
            is_part = not whole and segment.text != line.strip()
            stored = self._recalled(segment, True) if is_part else None
            pieces = [stored] if stored else [] if whole else self._copied(segment)
            pieces = pieces or self._searched(segment, keeps_signs, k)
            if len(tokens) > LONGEST_SEGMENT and not whole:
                measure(pieces)
                for piece in pieces:
                    piece.forget_search()
            chains = _extended(chains, pieces, k)
        return [self._result(self.model, line, chain.pieces(), end) for chain in chains]

    def _searched(self, segment: Segment, keeps_signs: bool, k: int) -> list[Piece]:
        codec = self.model.codec(guessing=self.unknown == "guess")
        reading = codec.read(segment, keeps_signs)
        decoder = self._listing_decoder if k > 1 else self.decoder
        search = decoder.search(reading.sentence, self.model.parts.weights)
        best = self.model.choose(reading.sentence, search, k, self.decision)
        decoded = Decoded(self.model, reading, codec, search)
        rows = zip(best.scores.tolist(), best.yields.rows(), best.edges.rows())
        return [decoded.piece(*row, self.unknown) for row in rows]

    def _copied(self, segment: Segment) -> list[Piece]:
        """Raw text that has no word needs no search."""
        parts, tokens = self.model.parts, segment.tokens
        if parts.source.tokenized or any(token.is_lexical for token in tokens):
            return []
        words = parts.source.words_of(tokens)
        outputs = [
            Output(word, (n, n + 1), [n], None if token.kind == Kind.WORD else n)
            for n, (word, token) in enumerate(zip(words, tokens))
        ]
        writer = Writer(parts.source, parts.target, segment, words)
        links = [(place, place) for place in range(len(tokens))]
        return [_unsearched(segment, writer.copies, writer.write(outputs), links)]

    def _recalled(self, segment: Segment, is_part: bool) -> Piece | None:
        """Its stored translation, unless that lacks a term of the glossary."""
        parts = self.model.parts
        hit = self.memory and recall(
            parts.memory, segment.text, parts.source, parts.target, is_part
        )
        terms = [token.text for token in segment.tokens if token.kind == Kind.TERM]
        if not hit or not all(has_term(hit.text, term) for term in terms):
            return None
        source = [
            token._replace(start=segment.start + token.start, stop=segment.start + token.stop)
            for token in parts.source.tokens(segment.text)
            if token.kind not in MARKUP
        ]
        target = [token for token in parts.target.tokens(hit.text) if token.kind not in MARKUP]
        written = Written(hit.text, [(token.start, token.stop) for token in target])
        links = [(i, j) for i, j in hit.links.tolist() if i < len(source) and j < len(target)]
        piece = _unsearched(
            segment._replace(tokens=source), [t.text for t in target], written, links
        )
        piece.from_memory = True
        return piece


def _unsearched(
    segment: Segment, tokens: list[str], written: Written, links: list[tuple[int, int]]
) -> Piece:
    step = Step(NONE, COPIED, 0, len(segment.tokens), tuple(range(len(tokens))), tuple(links))
    return Piece(segment, segment.tokens, tokens, written, [step])


def _extended(chains: list[_Chain], pieces: list[Piece], k: int) -> list[_Chain]:
    """The `k` best ways to put one of the `pieces` after one of the `chains`, each best first."""
    found, regret = [], 0.0
    for rank, piece in enumerate(pieces, 1):
        regret = max(regret, pieces[0].score - piece.score)  # a decision rule has its own order
        found += [_Chain(chain.regret + regret, piece, chain) for chain in chains[: k // rank]]
    return sorted(found, key=lambda chain: chain.regret)[:k]


def _distinct(translations: list[Translation]) -> list[Translation]:
    """Different words may be written alike."""
    firsts: dict[str, Translation] = {}
    for translation in translations:
        firsts.setdefault(translation.text, translation)
    return list(firsts.values())


def _check_direction(terms: list[tuple[str, str]], language: Language) -> None:
    def known(side: int) -> int:
        return sum(
            all(map(language.vocabulary.__contains__, language.words(pair[side]))) for pair in terms
        )

    if known(1) > 2 * known(0) + 1 and 2 * known(1) > len(terms):
        raise DsmtError(
            "The glossary seems to be the wrong way round: its second column is in the source "
            "language. Swap the columns, or head them 'target' and 'source'."
        )


def _changed(settings: Settings, **changes: Any) -> Any:
    given = {key: value for key, value in changes.items() if value is not None}
    return validated(type(settings), settings.model_dump() | given) if given else settings
