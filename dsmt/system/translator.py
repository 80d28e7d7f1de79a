"""Text in, translations out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.parallel import all_cores, streaming_map
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.settings import Settings
from dsmt.features.dense import COPIED
from dsmt.search.decision import DecisionRule
from dsmt.search.forest import Search, Step
from dsmt.search.kbest_features import shared_features
from dsmt.system.directory import load_model
from dsmt.system.encoding import Codec, Reading
from dsmt.system.model import Model
from dsmt.system.recipe import validated
from dsmt.text.glossary import Glossary, fill_in, placeholder
from dsmt.text.language import Language

Unknown = Literal["guess", "copy", "mark", "drop"]
MAX_KBEST = 100_000
_USUAL_BEAM = 500


@dataclass
class Decoded:
    """One line's search, and what is needed to read it."""

    model: Model
    line: str
    reading: Reading
    codec: Codec
    search: Search

    @property
    def source(self) -> list[str]:
        """The words that the decoder saw."""
        return self.reading.tokens


@dataclass
class Translation:
    """A derivation of the translation of one line."""

    text: str
    score: float
    tokens: list[str]  # the words that the decoder gave; a glossary's term is one
    decoded: Decoded = field(repr=False)
    edges: Array = field(repr=False)
    shown: list[list[str]] = field(repr=False)  # what each of the tokens became in the text

    def __str__(self) -> str:
        return self.text

    @cached_property
    def steps(self) -> list[Step]:
        """Its units, in the order of the translation."""
        return self.decoded.search.steps(self.edges)

    @property
    def links(self) -> list[tuple[int, int]]:
        """(source token, target token) for each word link, counting the tokens of the two texts."""
        origins, ends = self.decoded.reading.origins, [0, *accumulate(map(len, self.shown))]
        links = (link for step in self.steps for link in step.links)
        return sorted(
            {(s, t) for i, j in links for s in origins[i] for t in range(*ends[j : j + 2])}
        )

    @property
    def features(self) -> dict[str, float]:
        """The dense features' values and any sparse weights' total, as ``sparse``."""
        names, values = feature_table([self])
        return dict(zip(names, values[0].tolist()))


def feature_table(translations: Sequence[Translation]) -> tuple[list[str], Array]:
    """The names of `Translation.features`, and a row of values for each translation of one line."""
    model, search = translations[0].decoded.model, translations[0].decoded.search
    edges = [each.edges for each in translations]
    derivations = Ragged(np.concatenate(edges), offsets_of(list(map(len, edges))))
    names, dense = model.parts.dense_names, shared_features(search, derivations).dense
    if not len(model.parts.sparse_names) or model.recipe.local:  # whose dense feature has them all
        return names, dense
    sparse = [each.score for each in translations] - dense @ model.parts.weights.dense
    return [*names, "sparse"], np.column_stack([dense, sparse])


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
    ) -> None:
        """A `decision` rule takes the place of the model's own, and of its reranker."""
        if unknown not in get_args(Unknown):
            raise DsmtError(f"unknown must be one of {', '.join(get_args(Unknown))}.")
        self.model = model if isinstance(model, Model) else load_model(model)
        recipe, self.unknown = self.model.recipe, unknown
        search = _changed(recipe.search, beam=beam)
        # Long lists and wide beams are asked for to see more, so the threshold gives way to them.
        threshold = search.threshold * max(1.0, search.beam / max(recipe.search.beam, _USUAL_BEAM))
        self.decoder = self.model.decoder(_changed(search, threshold=threshold))
        self._listing_decoder = self.model.decoder(_changed(search, threshold=0.0))
        self.decision = _changed(recipe.decision, rule=decision) if decision else None
        terms = list(glossary)
        self.glossary = Glossary(terms, self.model.parts.source.split)
        self.choices: dict[str, Any] = {
            "beam": beam,
            "unknown": unknown,
            "decision": decision,
            "glossary": terms,
        }
        _check_direction(terms, self.model.parts.source)

    def translate(self, line: str) -> Translation:
        return self.kbest(line, 1)[0]

    def kbest(self, line: str, k: int) -> list[Translation]:
        """Up to `k` distinct translations, best first."""
        if not 1 <= k <= MAX_KBEST:
            raise DsmtError(f"k must be from 1 to {MAX_KBEST:,}, not {k}.")
        decoded = self.decode(line, listing=k > 1)
        best = self.model.choose(decoded.reading.sentence, decoded.search, k, self.decision)
        rows = zip(best.scores.tolist(), best.yields.rows(), best.edges.rows())
        distinct: dict[str, Translation] = {}  # different tokens may be written alike
        for translation in (self._translation(decoded, *row) for row in rows):
            distinct.setdefault(translation.text, translation)
        return list(distinct.values())

    def translate_all(self, lines: Iterable[str], jobs: int | None = None) -> Iterator[Translation]:
        """Translate on `jobs` threads, in order, yielding each line as soon as it is ready."""
        if isinstance(lines, str):
            raise DsmtError("translate_all takes a list of lines; use translate for one string.")
        return streaming_map(self.translate, lines, jobs or all_cores())

    def decode(self, line: str, listing: bool = False) -> Decoded:
        if len(line) > MAX_LINE_LENGTH:
            raise DsmtError(f"A line may have at most {MAX_LINE_LENGTH:,} characters.")
        codec = self.model.codec(guessing=self.unknown == "guess")
        reading = codec.read(line, self.glossary)
        decoder = self._listing_decoder if listing else self.decoder
        search = decoder.search(reading.sentence, self.model.parts.weights)
        return Decoded(self.model, line, reading, codec, search)

    def _translation(
        self, decoded: Decoded, score: float, words: Array, edges: Array
    ) -> Translation:
        tokens, target = decoded.codec.tokens(words), decoded.codec.target
        written, shown = list(tokens), [[token] for token in tokens]
        terms: dict[int, str] = {}
        if self.unknown in ("mark", "drop") or decoded.reading.terms:
            for step in decoded.search.steps(edges):
                if step.unit != COPIED:
                    continue
                place = step.target[0]
                if step.start in decoded.reading.terms:
                    terms[place], shown[place] = tokens[place], target.split(tokens[place])
                    written[place] = placeholder(place)
                elif self.unknown == "mark":
                    written[place] = f"[[{tokens[place]}]]"
                elif self.unknown == "drop":
                    shown[place] = []
        text = target.join([word for word, kept in zip(written, shown) if kept], decoded.line)
        return self._result(fill_in(text, terms), score, tokens, decoded, edges, shown)


def _check_direction(terms: list[tuple[str, str]], language: Language) -> None:
    def known(side: int) -> int:
        return sum(
            all(map(language.vocabulary.__contains__, language.split(pair[side]))) for pair in terms
        )

    if known(1) > 2 * known(0) + 1 and 2 * known(1) > len(terms):
        raise DsmtError(
            "The glossary seems to be the wrong way round: its second column is in the source "
            "language. Swap the columns, or head them 'target' and 'source'."
        )


def _changed(settings: Settings, **changes: Any) -> Any:
    given = {key: value for key, value in changes.items() if value is not None}
    return validated(type(settings), settings.model_dump() | given) if given else settings
