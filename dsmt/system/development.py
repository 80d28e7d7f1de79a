"""Decoding the dev set, to score weights and to tune them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Ragged
from dsmt.features.dense import frozen_features
from dsmt.features.weights import EdgeFeatures, SparseVector, Weights, weights_of
from dsmt.learn.candidates import Example
from dsmt.metrics.bleu import bleu_statistics
from dsmt.search.forest import Decoder, Sentence
from dsmt.search.kbest import k_best
from dsmt.search.kbest_features import shared_features
from dsmt.system.encoding import Codec
from dsmt.tune.loop import TuneSettings, tune
from dsmt.tune.pool import KBest, Point


class Tuning(NamedTuple):
    dense: Array
    scales: Array  # of each group of sparse templates
    summary: dict[str, float]


class DevSet:
    def __init__(
        self, codec: Codec, sources: Sequence[str], references: Sequence[Sequence[str]], jobs: int
    ) -> None:
        """`references[i]` holds the references of `sources[i]`."""
        self.codec, self.jobs = codec, jobs
        self.examples = [
            codec.example(number, *pair) for number, pair in enumerate(zip(sources, references))
        ]

    @property
    def words(self) -> Ragged:
        return Ragged.from_rows(example.sentence.words.tolist() for example in self.examples)

    def statistics(self, decoder: Decoder, weights: Weights) -> Array:
        """BLEU's statistics for the best translations."""

        def score(example: Example) -> Array:
            best = k_best(decoder.search(example.sentence, weights).forest, 1)
            return bleu_statistics(best.yields, example.references)[0]

        return np.sum(list(parallel_map(score, self.examples, self.jobs)), axis=0)

    def tune(
        self,
        decoder_for: Callable[[Array], Decoder],
        dense: Array,
        sparse: SparseVector,
        groups: Array,
        settings: TuneSettings,
        seed: int,
    ) -> Tuning:
        """Tune the dense weights, and a scale for the `sparse` weights of each group.

        `groups` gives each template's group; `decoder_for` gives a decoder for dense weights.
        """
        size, count = len(dense), groups.max() + 1 if len(sparse.keys) else 0
        unscaled = sparse.table()

        def decode(point: Point) -> list[KBest]:
            dense, scales = point.dense[:size].copy(), point.dense[size:]
            decoder, weights = (
                decoder_for(dense),
                Weights(dense, scaled(sparse, groups, scales).table()),
            )

            def candidates(sentence: Sentence) -> KBest:
                search = decoder.search(sentence, weights)
                best = k_best(search.forest, settings.kbest)
                shared = shared_features(search, best.edges)
                columns = np.hstack(
                    [shared.edges.dense, _group_scores(shared.edges, unscaled, groups, count)]
                )
                no_keys = Ragged(np.empty(0, np.int64), np.zeros(best.yields.size + 1, np.int64))
                return KBest(best.yields, shared.total(columns), no_keys)

            return list(parallel_map(candidates, [e.sentence for e in self.examples], self.jobs))

        tuned = tune(
            decode,
            [example.references for example in self.examples],
            Point(np.concatenate([dense, np.ones(count)]), np.empty(0, np.int64), np.empty(0)),
            settings,
            frozen=frozen_features(size + count),
            spell=lambda ids: " ".join(self.codec.tokens(ids)),
            seed=seed,
            jobs=self.jobs,
        )
        summary = {"dev_score": 100 * float(tuned.score), "dev_ratio": float(tuned.length_ratio)}
        return Tuning(tuned.point.dense[:size].copy(), tuned.point.dense[size:].copy(), summary)


def scaled(sparse: SparseVector, groups: Array, scales: Array) -> SparseVector:
    factors = scales[groups[sparse.names["template"]]]
    return sparse._replace(values=(sparse.values * factors).astype(np.float32))


def _group_scores(features: EdgeFeatures, sparse: Array, groups: Array, count: int) -> Array:
    """[edge, group]: the summed sparse weights."""
    edges = len(features.dense)
    if not count:
        return np.empty((edges, 0))
    cells = (
        np.repeat(np.arange(edges) * count, features.keys.lengths)
        + groups[features.names["template"]]
    )
    return np.bincount(cells, weights_of(sparse, features.keys.values), edges * count).reshape(
        edges, count
    )
