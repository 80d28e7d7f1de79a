"""Text in, translations out, by one version of a model.

A line is sought in the memory, and else cut into segments. Each of those is sought there too, and
else decoded.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypedDict

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.ragged import Array
from dsmt.core.settings import Settings
from dsmt.features.dense import COPIED
from dsmt.model.completion import LONGEST, VOTERS, Completion, Typed
from dsmt.model.decoded import Decoded, Piece, Unknown, Wording
from dsmt.model.encoding import Codec, Reading
from dsmt.model.evidence import RIVALS, evidence_of
from dsmt.model.matches import Match, nearest_entries
from dsmt.model.memory import Hit
from dsmt.model.model import Model
from dsmt.model.recipe import validated
from dsmt.model.reranking import Chooser
from dsmt.model.translation import Judge, KBestList, Translation
from dsmt.model.values import has_signs
from dsmt.model.witnesses import COSTLIEST, demanding
from dsmt.search.decision import DecisionRule, DecisionSettings
from dsmt.search.forest import NONE, Decoder, Step
from dsmt.text.glossary import Glossary, has_term
from dsmt.text.segments import Segment
from dsmt.text.tokens import MARKUP, Kind, Token
from dsmt.text.writing import Output, Writer, Written

MAX_KBEST = 100_000
_USUAL_BEAM = 500
_BEST = DecisionSettings()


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
    earlier: _Chain | None = None

    def pieces(self) -> list[Piece]:
        found, chain = [], self
        while chain.piece and chain.earlier:
            found.append(chain.piece)
            chain = chain.earlier
        return found[::-1]


class Engine:
    """Its translations ask the `judge` about their confidence, or else the engine itself."""

    def __init__(
        self, model: Model, options: Mapping[str, Any], judge: Judge | None = None
    ) -> None:
        self.model, self.options, self.judge, recipe = model, options, judge or self, model.recipe
        self.unknown: Unknown = options.get("unknown") or "guess"
        self._search, rule = (
            _changed(recipe.search, beam=options.get("beam")),
            options.get("decision"),
        )
        self._rule = _changed(recipe.decision, rule=rule) if rule else None
        self.glossary = Glossary(options.get("glossary", []), model.parts.source.tokens)
        # A wide beam is asked for to see more, so the threshold widens with it.
        widening = max(1.0, self._search.beam / max(recipe.search.beam, _USUAL_BEAM))
        search = _changed(self._search, threshold=self._search.threshold * widening)
        self._decoder, self._other_decoders = model.decoder(search), dict[bool, Decoder]()
        Chooser(model, self._rule)  # it objects now if a plug-in is missing

    def for_version(self, model: Model) -> Engine:
        """The same for a model that has learnt more, which is quick if the decoders still serve."""
        if model.recipe is not self.model.recipe:
            return Engine(model, self.options, self.judge)
        engine = copy.copy(self)
        engine.model = model
        return engine

    def kbest_all(self, lines: Sequence[str], k: int, features: bool = False) -> list[KBestList]:
        codec = self._codec()
        plans = [self._plan(codec, line, k) for line in lines]
        return self._finished(codec, plans, k, features, bool(self.options.get("keep_search")))

    def derive(self, line: str, k: int) -> KBestList:
        codec = self._codec()
        plan = self._whole(codec, line, k)
        return self._finished(codec, [plan], k, features=False, keep_search=True)[0]

    def complete(self, line: str, prefix: str) -> Completion:
        if self.model.recipe.family.fit:
            raise DsmtError(
                "This kind of model is fitted in one batch, and cannot complete a prefix."
            )
        codec, target = self._codec(), self.model.parts.target
        plan = self._whole(codec, line, 1)
        if (
            max(len(self._tokens(line, 1)), len(target.tokens(prefix[:MAX_LINE_LENGTH]))) > LONGEST
            or len(prefix) > MAX_LINE_LENGTH
        ):
            raise DsmtError(f"A line to complete, and its prefix, may each have {LONGEST} tokens.")
        text = self.kbest_all([line], 1)[0][0].text
        if not text.startswith(prefix):
            text = prefix
            for reading in (part for part in plan.parts if isinstance(part, Reading)):
                typed = Typed(self.model, reading, prefix)
                reading = typed.constrained(codec)
                model, decoder = self.model.focused(
                    self._other(is_completing=True), [reading.sentence]
                )
                [best] = Chooser(model, _BEST).decode_all(decoder, codec, [reading], VOTERS, False)
                best.unknown = self.unknown
                text = typed.followed_by(typed.likeliest(best), plan.end or "")
        return Completion(text, text[len(prefix) :])

    def matches(self, line: str, count: int = 3) -> list[Match]:
        self._tokens(line, 1)
        return nearest_entries(self.model, line, count)

    def evidence(self, translations: Sequence[Translation]) -> list[list[Array]]:
        codec, made = (
            self._codec(),
            [[p for p in t.pieces if not p.from_memory] for t in translations],
        )
        segments = [piece.segment for pieces in made for piece in pieces if piece.decoded]
        readings = [codec.read(each, self._keeps_signs(each.tokens)) for each in segments]
        model, decoder = self.model.focused(self._decoder, [each.sentence for each in readings])
        lists = Chooser(model, _BEST).decode_all(decoder, codec, readings, RIVALS, False)
        return [
            [evidence_of(self.model, piece, piece.decoded and next(lists)) for piece in each]
            for each in made
        ]

    def _codec(self) -> Codec:
        return self.model.codec(guessing=self.unknown == "guess")

    def _other(self, is_completing: bool) -> Decoder:
        """The decoder of prefixes, or that of k-best lists, which need what a threshold prunes."""
        if is_completing not in self._other_decoders:
            family, models = self.model.recipe.family, self._decoder.models
            self._other_decoders[is_completing] = (
                family.completer(models, self._search)
                if is_completing
                else self.model.decoder(_changed(self._search, threshold=0.0))
            )
        return self._other_decoders[is_completing]

    def _finished(
        self, codec: Codec, plans: list[_Plan], k: int, features: bool, keep_search: bool
    ) -> list[KBestList]:
        """Decode what the plans wait for, and put each line together."""
        readings = [part for plan in plans for part in plan.parts if isinstance(part, Reading)]
        model, decoder = self.model, self._other(is_completing=False) if k > 1 else self._decoder
        if readings:
            model, decoder = model.focused(decoder, [each.sentence for each in readings])
        chooser, wanted = Chooser(model, self._rule), features or model.is_learning

        def decode(some: list[Reading]) -> Iterator[Decoded]:
            if keep_search:
                return (chooser.decode(decoder, codec, reading, k) for reading in some)
            return chooser.decode_all(decoder, codec, some, k, wanted)

        found = (_with_lost_words(each, decode) for each in decode(readings))
        searched = (self._pieces(decoded, keep=keep_search or features) for decoded in found)
        return [self._assembled(model, plan, searched, k) for plan in plans]

    def _whole(self, codec: Codec, line: str, k: int) -> _Plan:
        tokens = self._tokens(line, k)
        segments, end = self.model.parts.source.segments(line, tokens, whole=True)
        keeps_signs = self._keeps_signs(tokens)
        return _Plan(line, [], [codec.read(each, keeps_signs) for each in segments], end)

    def _plan(self, codec: Codec, line: str, k: int) -> _Plan:
        tokens, source = self._tokens(line, k), self.model.parts.source
        start, stop = len(line) - len(line.lstrip()), len(line.rstrip())
        hit, found = self._hit(line, tokens, is_part=False), []
        if hit:
            edges = (
                ("", "") if source.tokenized or hit.is_whole_line else (line[:start], line[stop:])
            )
            stored = self._recalled(Segment(line, edges[0], start, stop, tokens, [], [], []), hit)
            found.append(Translation(self.model, self.judge, line, [stored], edges[1]))
        if len(found) == k:
            return _Plan(line, found, [], None)
        segments, end = source.segments(line, tokens)
        keeps_signs, parts = self._keeps_signs(tokens), []
        for segment in segments:
            is_part = segment.text != line[start:stop]
            hit = self._hit(segment.text, segment.tokens, is_part) if is_part else None
            piece = self._recalled(segment, hit) if hit else self._copied(segment)
            parts.append(piece or codec.read(segment, keeps_signs))
        return _Plan(line, found, parts, end)

    def _assembled(
        self, model: Model, plan: _Plan, searched: Iterator[list[Piece]], k: int
    ) -> KBestList:
        """Takes from `searched` the pieces of each segment that had to be decoded."""
        if plan.end is None:
            return KBestList(plan.stored)
        choices = [next(searched) if isinstance(each, Reading) else [each] for each in plan.parts]
        made = [
            Translation(model, self.judge, plan.line, each, plan.end) for each in _best(choices, k)
        ]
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
        if self.model.is_learning:
            decoded.freeze()
            decoded.decoder = decoded.decoder if keep else self._decoder  # which holds no index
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

    def _hit(self, text: str, tokens: list[Token], is_part: bool) -> Hit | None:
        """Its stored translation, unless that lacks a term of the glossary."""
        hit = self.model.recalled(text, is_part) if self.options.get("memory") else None
        terms = (token.text for token in tokens if token.kind == Kind.TERM)
        return hit if hit and all(has_term(hit.text, term) for term in terms) else None

    def _recalled(self, segment: Segment, hit: Hit) -> Piece:
        parts = self.model.parts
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


def _with_lost_words(
    first: Decoded, decode: Callable[[list[Reading]], Iterator[Decoded]]
) -> Decoded:
    """A segment's translations, searched again if the best has lost a word: see `witnesses`."""
    model, sentence, (scores, yields, _) = first.model, first.reading.sentence, first.derivations
    if not (lost := model.lost_words(sentence.words, yields.row(0))):
        return first
    [second] = decode([first.reading._replace(sentence=demanding(sentence, lost, model.witnesses))])
    return second if second.derivations.scores[0] > scores[0] - COSTLIEST * model.nat else first


def _unsearched(
    segment: Segment, tokens: list[str], written: Written, links: list[tuple[int, int]]
) -> Piece:
    step = Step(NONE, COPIED, 0, len(segment.tokens), tuple(range(len(tokens))), tuple(links))
    return Piece(segment, written.text, Wording(segment.tokens, tokens, written), only_step=step)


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


def _changed(settings: Settings, **changes: Any) -> Any:
    given = {key: value for key, value in changes.items() if value is not None}
    return validated(type(settings), settings.model_dump() | given) if given else settings
