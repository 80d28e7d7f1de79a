"""Word alignment by agreement (Liang, Taskar and Klein 2006).

Two models explain a sentence pair, one in each direction. EM trains them together: both count a
link by the product of their posteriors, so neither learns what the other disbelieves. IBM Model 1
finds the first translations and HMMs then learn word order as well.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from dsmt.align.batches import Batch, Cells, agreed_links, batches
from dsmt.align.hmm import Jumps, estimate_jumps, hmm_posteriors, jump_classes, no_jump_counts
from dsmt.align.ibm1 import ibm1_posteriors
from dsmt.align.lexicon import Lexicon, LinkCounts, frequencies, refine
from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.align.stems import shared_stems
from dsmt.align.symmetrise import Symmetrisation, symmetrise
from dsmt.core.errors import DsmtError
from dsmt.core.parallel import parallel_map
from dsmt.core.progress import progress
from dsmt.core.ragged import Array, Ragged
from dsmt.core.settings import Settings
from dsmt.text.vocabulary import Vocabulary

K = dict(
    stem=0.1,
    word=3.0,
    empty=0.2,
    same=0.5,
    least=0.005,
    word_from=3,
    adapt=1.0,
    es=2.0,
    ibm_empty=0.02,
)


class AlignSettings(Settings):
    # Passes of EM for IBM Model 1, then for the HMMs.
    ibm1_iterations: int = Field(3, ge=1, le=100)
    hmm_iterations: int = Field(4, ge=1, le=100)
    # Words that begin with this many equal letters share statistics.
    stem_length: int = Field(4, ge=1, le=100)
    # How the two directions become one set of links.
    symmetrisation: Symmetrisation = "grow-diag-final-and"
    # The posterior that a link must pass. Lower gives more links.
    threshold: float = Field(0.4, ge=0, lt=1)


class _Model(NamedTuple):
    stems: Lexicon | None = None
    words: Lexicon | None = None
    empty: tuple[Array, Array] | None = None
    jumps: tuple[Jumps, Jumps] | None = None


class _Trainer:
    def __init__(self, source, target, sv, tv, settings, jobs):
        self.jobs = jobs
        self.batches = batches(source, target)
        self.stems = shared_stems(sv, tv, settings.stem_length)
        self.freq = frequencies(source.values, len(sv)), frequencies(target.values, len(tv))
        size = max(s.max() for s in self.stems) + 1
        self.stem_freq = [np.bincount(s, f, size) for s, f in zip(self.stems, self.freq)]
        self.classes = [jump_classes(f) for f in self.freq]

    def posteriors(self, model, batch):
        cells = batch.cells()
        if model.stems:
            refine(cells, batch.seen_as(*self.stems), model.stems, K["stem"])
        if model.words:
            refine(cells, batch, model.words, K["word"])
        e = [s.with_values(x[s.values]) for s, x in zip(batch[:2], model.empty)]
        if model.jumps:
            return cells, np.array(
                [
                    hmm_posteriors(cells.forward, e[1], batch.source, model.jumps[0]),
                    hmm_posteriors(cells.backward, e[0], batch.target, model.jumps[1]),
                ]
            )
        ibm1_posteriors(cells.forward, e[1], batch.source)
        ibm1_posteriors(cells.backward, e[0], batch.target)
        return cells, 0

    def step(self, model, words, hmm):
        def expect(batch):
            cells, jumps = self.posteriors(model, batch)
            if not model.stems:
                np.sqrt(cells.forward, out=cells.forward)
                np.sqrt(cells.backward, out=cells.backward)
            links = agreed_links(batch, cells)
            return (
                batch.source.values[links["source"]],
                batch.target.values[links["target"]],
                links["count"].copy(),
                jumps,
            )

        sc, wc = LinkCounts(*self.stem_freq), LinkCounts(*self.freq)
        jc = np.array([no_jump_counts()] * 2)
        for s, t, c, j in parallel_map(expect, self.batches, self.jobs):
            sc.add(self.stems[0][s], self.stems[1][t], c)
            if words:
                wc.add(s, t, c)
            jc += j
        both = np.flatnonzero(self.stem_freq[0] * self.stem_freq[1]).astype(np.int32)
        sc.add(both, both, np.full(len(both), K["same"], np.float32))
        stems = sc.lexicon(K["least"])
        wl = wc.lexicon(K["least"]) if words else None
        empty = model.empty
        if hmm:
            empty = [np.full(len(f), K["empty"], np.float32) for f in self.freq]
        if words and K["adapt"]:
            empty = []
            for f, side in zip(self.freq, wl[1:]):
                un = np.maximum(f - side.links, 0)
                rate = (un.sum() + 1) / (f.sum() + 1)
                empty.append(
                    (K["empty"] * ((un / rate + K["es"]) / (f + K["es"])) ** K["adapt"]).astype(
                        np.float32
                    )
                )
        jumps = tuple(map(estimate_jumps, self.classes, jc)) if hmm else None
        return _Model(stems, wl, empty, jumps)

    def train(self, settings):
        model = _Model(empty=[np.full(len(f), K["ibm_empty"], np.float32) for f in self.freq])
        n = settings.ibm1_iterations
        for it in progress(range(1, n + settings.hmm_iterations + 1), "Aligning"):
            model = self.step(model, it >= n + K["word_from"], it >= n)
        return model


def align(
    source: Ragged,
    target: Ragged,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    settings: AlignSettings,
    jobs: int,
) -> Ragged:
    """The links of each sentence pair, as a `Ragged` of `LINK`; the same for any `jobs`."""
    if source.size == 0:
        return Ragged.from_rows([], LINK)
    trainer = _Trainer(source, target, source_vocabulary, target_vocabulary, settings, jobs)
    model = trainer.train(settings)

    def links(batch: Batch) -> Ragged:
        cells = trainer.posteriors(model, batch)[0]
        return symmetrise(batch, cells, settings.symmetrisation, settings.threshold)

    return Ragged.concatenate(list(parallel_map(links, trainer.batches, jobs)))
