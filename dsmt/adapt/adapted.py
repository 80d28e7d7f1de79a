"""A model with its corrections, as a translator sees it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dsmt.adapt.caches import LEXICON_TEMPLATES, TEMPLATES
from dsmt.adapt.gathering import Gatherer
from dsmt.adapt.overlay import Overlay, Tables, unpacked_words
from dsmt.align.stored import Aligner
from dsmt.core.growing import appended
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.records import get_records, keys_for
from dsmt.features.layout import Layout
from dsmt.features.weights import Weights
from dsmt.model.memory import Entries, Hit
from dsmt.model.model import Bitext, Model, WordLm
from dsmt.model.recipe import Recipe
from dsmt.model.values import Values, digest
from dsmt.search.forest import Decoder, Sentence
from dsmt.search.similar import Precedents, SentenceIndex
from dsmt.text.unknown_words import StandIns
from dsmt.text.views import Views
from dsmt.text.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class Adapted(Model):
    """One version of it. Its vocabularies and hash tables pass on to the next, which alters them.

    Its own table is the `base`'s, so it translates only once it is `focused`.
    """

    base: Model
    overlay: Overlay
    gatherer: Gatherer = field(repr=False)
    grown_values: Values | None = field(repr=False)
    latest_index: list[SentenceIndex] = field(repr=False)  # one, which all versions share

    @classmethod
    def of(cls, base: Model, overlay: Overlay) -> Adapted:
        parts, gatherer = base.parts, Gatherer(base)
        source, target = gatherer.longest
        table = parts.generative.table._replace(longest_source=source, longest_target=target)
        parts = parts._replace(
            source=parts.source.with_own_vocabulary(),
            target=parts.target.with_own_vocabulary(),
            generative=parts.generative._replace(table=table),
        )
        bare = cls(
            _with_cache(base.recipe),
            parts,
            base.record,
            base=base,
            overlay=overlay,
            gatherer=gatherer,
            grown_values=base.values,
            latest_index=[SentenceIndex()],
        )
        return bare._grown(overlay, [overlay])

    def with_changes(self, changes: Sequence[Overlay]) -> Adapted:
        return self._grown(self.overlay.with_changes(changes), changes)

    def with_own_weights(self, is_learning: bool) -> Adapted:
        """A version whose changes leave the weights of this one as they are."""
        tables = self.overlay.tables._replace(weights=self.overlay.tables.weights.copy())
        return replace(
            self._grown(self.overlay._replace(tables=tables), []), is_learning=is_learning
        )

    def detached(self) -> Adapted:
        """A version whose changes leave this one as it is."""
        parts, tables = self.parts, Tables(*(table.copy() for table in self.overlay.tables))
        source, target = parts.source.with_own_vocabulary(), parts.target.with_own_vocabulary()
        twin = replace(self, parts=parts._replace(source=source, target=target))
        return twin._grown(self.overlay._replace(tables=tables), [])

    def _grown(self, overlay: Overlay, changes: Sequence[Overlay]) -> Adapted:
        parts, values, views = self.parts, self.grown_values, self.parts.generative.views
        for growth in (change.growth for change in changes):
            parts.source.vocabulary.add([unpacked_words(growth.source_words)])
            parts.target.vocabulary.add([unpacked_words(growth.target_words)])
        if any(len(side) for change in changes for side in change.growth.views):
            views = Views(*map(appended, views, *(change.growth.views for change in changes)))
            values = values and values.with_words(parts.target)
        parts = parts._replace(
            generative=parts.generative._replace(views=views),
            weights=Weights(overlay.latest.dense, overlay.tables.weights),
        )
        return replace(self, parts=parts, overlay=overlay, grown_values=values)

    def focused(self, decoder: Decoder, sentences: Sequence[Sentence]) -> tuple[Model, Decoder]:
        words = [sentence.words for sentence in sentences]
        table = self.gatherer.table_for(
            self.overlay,
            Ragged(
                np.concatenate([np.empty(0, np.int32), *words]), offsets_of(list(map(len, words)))
            ),
        )
        generative = self.parts.generative._replace(table=table)
        shortlist = np.arange(len(table.counts), dtype=np.int32)
        parts = self.parts._replace(generative=generative, shortlist=shortlist)
        models = decoder.models._replace(table=table, shortlist=shortlist, views=generative.views)
        if self.recipe.features.precedents:
            corrections = Precedents(self.index, self.overlay.growth.pairs.target_words)
            models = models._replace(precedents=(generative.precedents, corrections))
        return _sharing(self, parts=parts), _sharing(decoder, models=models)

    def recalled(self, text: str, is_part: bool) -> Hit | None:
        """A line that was corrected just so gets its correction just as it was typed."""
        hit, pairs = super().recalled(text, is_part), self.overlay.growth.pairs
        if hit and not is_part:
            for row in np.flatnonzero(pairs.entries["spelling"] == digest(text))[-1:]:
                if pairs.target(row) == hit.text:
                    typed = pairs.typed.row(row).tobytes().decode()
                    return hit._replace(text=typed or hit.text, is_whole_line=True)
        return hit

    def lost_words(self, source: Array, target: Array) -> set[int]:
        """A word is not lost if it is translated as in a correction that had no witness for it."""
        counts, lost = self.overlay.tables.counts, self.base.lost_words(source, target)
        return {w for w in lost if not get_records(counts, witness_keys(w, target))["count"].any()}

    def neighbours(self, words: Array, count: int) -> tuple[Array, Bitext]:
        pairs, (rows, similarities) = self.overlay.growth.pairs, self.index.nearest(words, count)
        own = Bitext(pairs.source_words, pairs.target_words, pairs.links).take(rows)
        others, trained = self.base.neighbours(words, count)
        similarities = np.append(similarities, others)
        best = np.argsort(-similarities, kind="stable")[:count]
        return similarities[best], Bitext(*map(Ragged.concatenate, zip(own, trained))).take(best)

    @property
    def memories(self) -> list[tuple[Entries, Callable[[], SentenceIndex]]]:
        return [(self.overlay.growth.pairs, lambda: self.index), *self.base.memories]

    @property
    def has_sparse(self) -> bool:
        return True

    @property
    def index(self) -> SentenceIndex:
        """Of the corrections' sources. Results hold their version, so only the latest is kept."""
        sources, index = self.overlay.growth.pairs.source_words, self.latest_index[0]
        if index.sentences is not sources:
            index = self.latest_index[0] = SentenceIndex.of(sources)
        return index

    @cached_property
    def aligner(self) -> Aligner | None:
        aligner = self.base.aligner
        return aligner and aligner.with_counts(
            self.overlay.tables.counts, max(self.recipe.adapt.phrases, 1)
        )

    @cached_property
    def witnesses(self) -> Mapping[int, Collection[int]]:
        return self.base.witnesses

    @cached_property
    def values(self) -> Values | None:
        return self.grown_values

    @cached_property
    def layout(self) -> Layout:
        return self.base.layout

    @cached_property
    def word_lm(self) -> WordLm | None:
        return self.base.word_lm

    @cached_property
    def _stand_ins(self) -> StandIns:
        return _StandIns(self.base._stand_ins, self.parts.source.vocabulary, self.overlay)


class _StandIns(StandIns):
    """The model's guesses, but not for the words of corrections."""

    def __init__(self, trained: StandIns, vocabulary: Vocabulary, overlay: Overlay) -> None:
        super().__init__(vocabulary, trained.rarities)
        self.trained, self.corrected = trained, overlay.growth.pairs.source_words.values

    def __call__(self, token: str, previous: str = "") -> list[str]:
        return self.trained(token, previous)

    def knows(self, token: str) -> bool:
        if self.trained.knows(token):
            return True
        id_ = self.vocabulary.ids.get(token)
        return id_ is not None and (id_ >= len(self.trained.vocabulary) or id_ in self.corrected)


def witness_keys(source: Array | int, target: Array) -> Array:
    return keys_for(-1, source, target)  # the aligner's keys begin with a view


def _sharing(original: Any, **changes: Any) -> Any:
    """A copy that shares all else with the `original`, such as what that has cached."""
    twin = object.__new__(type(original))
    vars(twin).update(vars(original) | changes)
    return twin


def _with_cache(recipe: Recipe) -> Recipe:
    """The recipe with those templates of the caches that it lacks."""
    groups = recipe.features.templates
    lacking = [
        line
        for line in TEMPLATES + LEXICON_TEMPLATES
        if not any(line in group for group in groups.values())
    ]
    groups = groups | {"corrections": [*groups.get("corrections", ()), *lacking]}
    features = recipe.features.model_copy(update={"templates": groups})
    return recipe.model_copy(update={"features": features})
