"""Text in, translations out.

A line is sought in the memory, and else cut into segments. Each of those is sought there too, and
else decoded.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, Unpack, get_args

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.parallel import all_cores, streaming_batches
from dsmt.core.settings import Settings
from dsmt.features.dense import COPIED
from dsmt.model.decoded import Decoded, Piece, Unknown, Wording
from dsmt.model.directory import load_model
from dsmt.model.encoding import Codec, Reading
from dsmt.model.memory import recall
from dsmt.model.model import Model
from dsmt.model.recipe import validated
from dsmt.model.reranking import Chooser
from dsmt.model.translation import KBestList, Translation
from dsmt.model.values import has_signs
from dsmt.search.decision import DecisionRule
from dsmt.search.forest import NONE, Decoder, Step
from dsmt.text.glossary import Glossary, has_term
from dsmt.text.language import Language
from dsmt.text.segments import Segment
from dsmt.text.tokens import MARKUP, Kind, Token
from dsmt.text.writing import Output, Writer, Written

MAX_KBEST = 100_000
_USUAL_BEAM = 500
_LINES_A_BATCH, _TRANSLATIONS_A_BATCH = 32, 800


class Options(TypedDict, total=False):
    """How to translate. A translator has its own options, and any call may change some."""

    beam: int | None
    unknown: Unknown | None
    decision: DecisionRule | None  # takes the place of the model's own rule, and of its reranker
    glossary: Mapping[str, str] | Iterable[tuple[str, str]] | None
    memory: bool | None  # false decodes even the sources of the training text
    keep_search: bool | None  # true spares `features` and the like a second search


class _Plan(NamedTuple):
    """A line that waits for the decoder."""

    line: str
    stored: list[Translation]  # from the memory
    parts: list[Piece | Reading]  # each segment's translation, or else what is to be decoded
    end: str | None  # what follows the last segment; None if the memory's translation is enough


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

    def __init__(self, model: Model | str | Path, **options: Unpack[Options]) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.options = _checked({"unknown": "guess", "memory": True, "glossary": []}, options)
        self.unknown, recipe, get = self.options["unknown"], self.model.recipe, self.options.get
        self._search = _changed(recipe.search, beam=get("beam"))
        rule = _changed(recipe.decision, rule=get("decision")) if get("decision") else None
        self.glossary = Glossary(self.options["glossary"], self.model.parts.source.tokens)
        _check_direction(self.options["glossary"], self.model.parts.source)
        # A wide beam is asked for to see more, so the threshold widens with it.
        widening = max(1.0, self._search.beam / max(recipe.search.beam, _USUAL_BEAM))
        search = _changed(self._search, threshold=self._search.threshold * widening)
        self.decoder, self._chooser = self.model.decoder(search), Chooser(self.model, rule)
        self._latest_variant: Translator | None = None

    def with_options(self, **options: Unpack[Options]) -> "Translator":
        """A translator of the same model, with some options changed."""
        if not options or (changed := _checked(self.options, options)) == self.options:
            return self
        variant = self._latest_variant
        if variant is None or variant.options != changed:
            variant = self._latest_variant = Translator(self.model, **changed)
        return variant

    def translate(self, line: str, **options: Unpack[Options]) -> Translation:
        return self.kbest(line, 1, **options)[0]

    def kbest(self, line: str, k: int, **options: Unpack[Options]) -> KBestList:
        """Up to `k` distinct translations, best first."""
        return self.with_options(**options).kbest_all([line], k)[0]

    def kbest_all(self, lines: Sequence[str], k: int, features: bool = False) -> list[KBestList]:
        """The lists of some lines, decoded together, and perhaps with their `features` ready."""
        codec = self._codec()
        plans = [self._plan(codec, line, k) for line in lines]
        return self._finished(codec, plans, k, features, bool(self.options.get("keep_search")))

    def derive(self, line: str, k: int, **options: Unpack[Options]) -> KBestList:
        """Like `kbest`, but by one search of the whole line, which it keeps."""
        chosen = self.with_options(**options)
        codec, tokens = chosen._codec(), chosen._tokens(line, k)
        segments, end = self.model.parts.source.segments(line, tokens, whole=True)
        keeps_signs = self._keeps_signs(tokens)
        plan = _Plan(line, [], [codec.read(each, keeps_signs) for each in segments], end)
        return chosen._finished(codec, [plan], k, features=False, keep_search=True)[0]

    def translate_all(
        self, lines: Iterable[str], jobs: int | None = None, **options: Unpack[Options]
    ) -> Iterator[Translation]:
        """Translate on `jobs` threads, in order, yielding each line as soon as it is ready."""
        if isinstance(lines, str):
            raise DsmtError("translate_all takes a list of lines; use translate for one string.")
        translate = partial(self.with_options(**options).kbest_all, k=1)
        jobs = jobs or all_cores()
        found = streaming_batches(translate, lines, jobs, batch_size(lines, jobs))
        return (best for best, *_ in found)

    def _codec(self) -> Codec:
        return self.model.codec(guessing=self.unknown == "guess")

    def _finished(
        self, codec: Codec, plans: list[_Plan], k: int, features: bool, keep_search: bool
    ) -> list[KBestList]:
        """Decode what the plans wait for, and put each line together."""
        decoder, chooser = self._listing_decoder if k > 1 else self.decoder, self._chooser
        readings = [part for plan in plans for part in plan.parts if isinstance(part, Reading)]
        found = (
            (chooser.decode(decoder, codec, reading, k) for reading in readings)
            if keep_search
            else chooser.decode_all(decoder, codec, readings, k, features)
        )
        searched = (self._pieces(decoded, keep=keep_search or features) for decoded in found)
        return [self._assembled(plan, searched, k) for plan in plans]

    @cached_property
    def _listing_decoder(self) -> Decoder:
        """A k-best list needs the hypotheses that the threshold would prune."""
        return self.model.decoder(_changed(self._search, threshold=0.0))

    def _plan(self, codec: Codec, line: str, k: int) -> _Plan:
        tokens, source = self._tokens(line, k), self.model.parts.source
        start, stop = len(line) - len(line.lstrip()), len(line.rstrip())
        edges = ("", "") if source.tokenized else (line[:start], line[stop:])
        stored = self._recalled(Segment(line, edges[0], start, stop, tokens, [], [], []), False)
        found = [Translation(self.model, line, [stored], edges[1])] if stored else []
        if len(found) == k:
            return _Plan(line, found, [], None)
        segments, end = source.segments(line, tokens)
        keeps_signs, parts = self._keeps_signs(tokens), []
        for segment in segments:
            stored = self._recalled(segment, True) if segment.text != line[start:stop] else None
            parts.append(stored or self._copied(segment) or codec.read(segment, keeps_signs))
        return _Plan(line, found, parts, end)

    def _assembled(self, plan: _Plan, searched: Iterator[list[Piece]], k: int) -> KBestList:
        """Takes from `searched` the pieces of each segment that had to be decoded."""
        if plan.end is None:
            return KBestList(plan.stored)
        choices = [next(searched) if isinstance(each, Reading) else [each] for each in plan.parts]
        made = [Translation(self.model, plan.line, each, plan.end) for each in _best(choices, k)]
        return _distinct(plan.stored + made, k)

    def _keeps_signs(self, tokens: list[Token]) -> bool:
        return not self.model.parts.source.tokenized and has_signs(tokens)

    def _tokens(self, line: str, k: int) -> list[Token]:
        if not 1 <= k <= MAX_KBEST:
            raise DsmtError(f"k must be from 1 to {MAX_KBEST:,}, not {k}.")
        if len(line) > MAX_LINE_LENGTH:
            raise DsmtError(f"A line may have at most {MAX_LINE_LENGTH:,} characters.")
        return self.glossary.apply(line, self.model.parts.source.tokens(line))

    def _pieces(self, decoded: Decoded, keep: bool) -> list[Piece]:
        decoded.unknown = self.unknown
        pieces = decoded.pieces()
        if not keep:
            decoded.forget_search()
        return pieces

    def _copied(self, segment: Segment) -> Piece | None:
        """Raw text that has no word needs no search."""
        parts, tokens = self.model.parts, segment.tokens
        if parts.source.tokenized or any(token.is_lexical for token in tokens):
            return None
        words = parts.source.words_of(tokens)
        outputs = [
            Output(word, (n, n + 1), [n], None if token.kind == Kind.WORD else n)
            for n, (word, token) in enumerate(zip(words, tokens))
        ]
        writer = Writer(parts.source, parts.target, segment, words)
        links = [(place, place) for place in range(len(tokens))]
        return _unsearched(segment, writer.copies, writer.write(outputs), links)

    def _recalled(self, segment: Segment, is_part: bool) -> Piece | None:
        """Its stored translation, unless that lacks a term of the glossary."""
        parts = self.model.parts
        hit = self.options["memory"] and recall(
            parts.memory, segment.text, parts.source, parts.target, is_part
        )
        terms = (token.text for token in segment.tokens if token.kind == Kind.TERM)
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
    return Piece(segment, written.text, Wording(segment.tokens, tokens, written), only_step=step)


def batch_size(text: object, jobs: int, k: int = 1) -> int:
    """How many lines of a `text` to decode in one call, with `k` translations of each."""
    if jobs == 1 and not isinstance(text, Collection | PathLike):
        return 1  # an iterator may be bound to the caller's thread, as a database's cursor is
    return min(max(_TRANSLATIONS_A_BATCH // max(k, 1), 1), _LINES_A_BATCH)


def _best(choices: list[list[Piece]], k: int) -> list[list[Piece]]:
    """The `k` best ways to choose a piece for each segment."""
    if len(choices) == 1:
        return [[piece] for piece in choices[0]]
    return [chain.pieces() for chain in reduce(partial(_extended, k=k), choices, [_Chain(0.0)])]


def _extended(chains: list[_Chain], pieces: list[Piece], k: int) -> list[_Chain]:
    """The `k` best ways to put one of the `pieces` after one of the `chains`, each best first."""
    found, regret = [], 0.0
    for rank, piece in enumerate(pieces, 1):
        regret = max(regret, pieces[0].score - piece.score)  # a decision rule has its own order
        found += [_Chain(chain.regret + regret, piece, chain) for chain in chains[: k // rank]]
    return sorted(found, key=lambda chain: chain.regret)[:k]


def _distinct(translations: list[Translation], k: int) -> KBestList:
    """Different words may be written alike."""
    firsts: dict[str, Translation] = {}
    for translation in translations:
        firsts.setdefault(translation.text, translation)
    return KBestList(list(firsts.values())[:k])


def _checked(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Some options, with those of the `changes` that are not None."""
    for name in changes.keys() - Options.__annotations__:
        raise DsmtError(
            f"There is no option '{name}'. There are {', '.join(Options.__annotations__)}."
        )
    changed = {**options, **{name: value for name, value in changes.items() if value is not None}}
    if changed["unknown"] not in get_args(Unknown):
        raise DsmtError(f"unknown must be one of {', '.join(get_args(Unknown))}.")
    if isinstance(terms := changed["glossary"], str | Path):
        raise DsmtError("A call takes a glossary as a mapping or pairs; dsmt.load reads a file.")
    return changed | {"glossary": list(terms.items() if isinstance(terms, Mapping) else terms)}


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
