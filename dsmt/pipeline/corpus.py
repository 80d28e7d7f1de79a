"""From the user's text to a training corpus: ids, the pairs to learn from, a dev set and folds."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsmt.align.pairing import pair_literals, with_pairings
from dsmt.core.errors import DsmtError
from dsmt.core.hashing import fingerprints
from dsmt.core.parallel import random_stream
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged
from dsmt.formats.parsers import Parsers
from dsmt.text.casing import Nameless
from dsmt.text.cleaning import CleaningSettings, usable_pairs
from dsmt.text.language import Language

FEWEST_SOURCES = 100  # with fewer distinct sources, neither folds nor tuning can be trusted


class NothingToCount(DsmtError):
    """No pair could add to the tables."""


@dataclass(frozen=True)
class TrainingText:
    """Everything that the user gives, as read."""

    pairs: Sequence[tuple[str, str]]
    tokenized: bool = False
    dev_sources: Sequence[str] = ()
    dev_references: Sequence[Sequence[str]] = ()  # for each dev source
    monolingual: Sequence[str] = ()  # more target text for the LMs
    alignments: Path | None = None
    encoding: str = "utf-8"  # of the alignments
    tags: list[dict[str, str]] = field(default_factory=lambda: [{}, {}])
    parsers: Parsers = field(default_factory=Parsers)

    @cached_property
    def checksums(self) -> dict[str, str]:
        return {
            "pairs": checksum(chain.from_iterable(self.pairs)),
            "dev": checksum(chain(self.dev_sources, *self.dev_references)),
            "monolingual": checksum(self.monolingual),
        }


class Corpus(NamedTuple):
    """The usable pairs, as ids."""

    source_language: Language
    target_language: Language
    source: Ragged
    target: Ragged
    monolingual: Ragged
    pairings: Ragged  # the links between equal numbers and codes
    usable: Array  # bool for each pair of the input
    lengths: Array  # [side, pair of the input], in tokens

    def linked(self, links: Ragged) -> Ragged:
        """An aligner's links, with the pairings."""
        return with_pairings(links, self.pairings, self.source, self.source_language)


class Split(NamedTuple):
    training: Array  # rows of the corpus
    monolingual: Array  # rows of its monolingual text
    dev_sources: list[str]
    dev_references: list[list[str]]
    distinct_sources: int  # among the training rows


def checksum(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(f"{line}\n".encode(errors="surrogatepass"))
    return digest.hexdigest()


def encode_corpus(text: TrainingText, cleaning: CleaningSettings) -> Corpus:
    count, total = len(text.pairs), len(text.pairs) + len(text.monolingual)
    source_language, source = Language.learn([pair[0] for pair in text.pairs], text.tokenized)
    targets = [*(pair[1] for pair in text.pairs), *text.monolingual]
    nameless = Nameless.of(
        source, source_language.vocabulary.words, source_language.casing.capitalises
    )
    target_language, both = Language.learn(targets, text.tokenized, nameless=nameless)
    target, monolingual = both.take(np.arange(count)), both.take(np.arange(count, total))
    return usable_corpus(
        text, (source_language, target_language), (source, target), monolingual, cleaning
    )


def usable_corpus(
    text: TrainingText,
    languages: tuple[Language, Language],
    sides: tuple[Ragged, Ragged],
    monolingual: Ragged,
    cleaning: CleaningSettings,
) -> Corpus:
    """The corpus of a text whose `sides` are encoded."""
    usable = usable_pairs(sides, (languages[0].vocabulary, languages[1].vocabulary), cleaning)
    if not usable.any():
        raise NothingToCount("The training text has no usable sentence pair.")
    source, target = (side.take(usable) for side in sides)
    pairings = pair_literals(list(compress(text.pairs, usable)), (source, target), languages)
    for language, restyled in zip(languages, zip(*pairings.restyled)):
        language.numbers = language.numbers.corrected(restyled)
    return Corpus(
        source_language=languages[0],
        target_language=languages[1],
        source=source,
        target=target,
        monolingual=monolingual.take(monolingual.lengths > 0),
        pairings=pairings.links,
        usable=usable,
        lengths=np.stack([side.lengths for side in sides]),
    )


def split_corpus(text: TrainingText, corpus: Corpus, held_out: int, seed: int) -> Split:
    """Choose the dev set, holding out up to `held_out` sources if none was given, and keep it and
    the training text apart."""
    keys = fingerprints(corpus.source)
    sources, references = list(text.dev_sources), [list(lines) for lines in text.dev_references]
    if sources:
        check_direction(corpus.source_language, corpus.target_language, sources)
    elif (
        held_out and len(firsts := np.sort(np.unique(keys, return_index=True)[1])) >= FEWEST_SOURCES
    ):
        rows = random_stream(seed, "dev").choice(
            firsts, min(held_out, len(firsts) // 10), replace=False
        )
        pairs = [text.pairs[line] for line in np.flatnonzero(corpus.usable)[np.sort(rows)]]
        sources, references = [source for source, _ in pairs], [[target] for _, target in pairs]
        log.info("No dev set was given, so %d sources are held out for tuning.", len(sources))

    overlaps = np.isin(keys, _keys(corpus.source_language, sources))
    if overlaps.all():
        raise DsmtError(
            "Every training source is also in the dev set. Give a separate dev set, or none."
        )
    if overlaps.any():
        log.info(
            "%d pairs share their source with the dev set, and are held out while it tunes.",
            overlaps.sum(),
        )
    seen = [fingerprints(corpus.target), _keys(corpus.target_language, chain(*references))]
    repeats = np.isin(fingerprints(corpus.monolingual), np.concatenate(seen))
    if repeats.any():
        log.info(
            "%d monolingual lines repeat a training or dev target and are left out.", repeats.sum()
        )
    distinct = len(np.unique(keys[~overlaps]))
    return Split(np.flatnonzero(~overlaps), np.flatnonzero(~repeats), sources, references, distinct)


def assign_folds(source: Ragged, count: int, seed: int) -> Array:
    """Each pair's fold. Pairs with the same source share one, or the folds would leak."""
    distinct, which = np.unique(fingerprints(source), return_inverse=True)
    return (random_stream(seed, "folds").permutation(len(distinct)) % count)[which].astype(np.int32)


def _keys(language: Language, lines: Iterable[str]) -> Array:
    return fingerprints(language.vocabulary.encode(map(language.words, lines)))


def check_direction(source: Language, target: Language, dev_sources: Sequence[str]) -> None:
    def unknown(language: Language) -> float:
        words = {word for line in dev_sources for word in language.words(line)}
        return sum(word not in language.vocabulary for word in words) / max(len(words), 1)

    as_source, as_target = unknown(source), unknown(target)
    if as_source > 0.5 and 1 - as_target > 2 * (1 - as_source):
        raise DsmtError(
            f"Nearly every dev word is unknown: {as_source:.0%} of the dev source's words are not "
            f"in the training source, and {1 - as_target:.0%} are in the training target. "
            "Are --dev-source and --dev-ref the wrong way round?"
        )
