"""Text in, translations out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.parallel import all_cores, streaming_map
from dsmt.core.ragged import Array
from dsmt.features.dense import COPIED
from dsmt.search.forest import Search, Step
from dsmt.search.kbest import k_best
from dsmt.search.model import SearchSettings
from dsmt.system.directory import load_model
from dsmt.system.encoding import Codec
from dsmt.system.model import Model
from dsmt.system.recipe import validated

Unknown = Literal["copy", "mark", "drop"]
MAX_KBEST = 100_000


@dataclass
class Decoded:
    """One line's search, and what is needed to read it."""

    model: Model
    line: str
    source: list[str]
    codec: Codec
    search: Search


@dataclass
class Translation:
    """A derivation of the translation of one line."""

    text: str
    score: float
    tokens: list[str]
    decoded: Decoded = field(repr=False)
    edges: Array = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def steps(self) -> list[Step]:
        """Its units, in the order of the translation."""
        return self.decoded.search.steps(self.edges)

    @property
    def links(self) -> list[tuple[int, int]]:
        """(source token, target token) for each word link."""
        return sorted(link for step in self.steps for link in step.links)

    @property
    def features(self) -> dict[str, float]:
        """The dense features' values and any sparse weights' total, as ``sparse``."""
        parts = self.decoded.model.parts
        dense = self.decoded.search.features(self.edges).dense.sum(axis=0)
        values = dict(zip(parts.dense_names, dense.tolist()))
        if len(parts.sparse_names):
            values["sparse"] = self.score - float(dense @ parts.weights.dense)
        return values


class Translator:
    """Loads a model once. Threads may share it."""

    def __init__(
        self, model: Model | str | Path, beam: int | None = None, unknown: Unknown = "copy"
    ) -> None:
        if unknown not in get_args(Unknown):
            raise DsmtError(f"unknown must be one of {', '.join(get_args(Unknown))}.")
        self.model = model if isinstance(model, Model) else load_model(model)
        search = self.model.recipe.search.model_dump() | ({} if beam is None else {"beam": beam})
        self.decoder = self.model.decoder(validated(SearchSettings, search))
        self.unknown = unknown

    def translate(self, line: str) -> Translation:
        return self.kbest(line, 1)[0]

    def kbest(self, line: str, k: int) -> list[Translation]:
        """Up to `k` distinct translations, best first."""
        if not 1 <= k <= MAX_KBEST:
            raise DsmtError(f"k must be from 1 to {MAX_KBEST:,}, not {k}.")
        decoded = self.decode(line)
        best = k_best(decoded.search.forest, k)
        rows = zip(best.scores.tolist(), best.yields.rows(), best.edges.rows())
        return [self._translation(decoded, *row) for row in rows]

    def translate_all(self, lines: Iterable[str], jobs: int | None = None) -> Iterator[Translation]:
        """Translate on `jobs` threads, in order, yielding each line as soon as it is ready."""
        if isinstance(lines, str):
            raise DsmtError("translate_all takes a list of lines; use translate for one string.")
        return streaming_map(self.translate, lines, jobs or all_cores())

    def decode(self, line: str) -> Decoded:
        if len(line) > MAX_LINE_LENGTH:
            raise DsmtError(f"A line may have at most {MAX_LINE_LENGTH:,} characters.")
        parts = self.model.parts
        codec, source = Codec(parts.source, parts.target), parts.source.split(line)
        search = self.decoder.search(codec.sentence(source), parts.weights)
        return Decoded(self.model, line, source, codec, search)

    def _translation(
        self, decoded: Decoded, score: float, words: Array, edges: Array
    ) -> Translation:
        tokens = shown = decoded.codec.tokens(words)
        if self.unknown != "copy":
            copied = {step.target[0] for step in decoded.search.steps(edges) if step.unit == COPIED}
            shown = [
                f"[[{token}]]" if place in copied else token
                for place, token in enumerate(tokens)
                if place not in copied or self.unknown == "mark"
            ]
        text = decoded.codec.target.join(shown, decoded.line)
        return Translation(text, score, tokens, decoded, edges)
