"""The stage that learns a weight for every rule, in place of the online loop."""

import numpy as np

from dsmt.core.hashing import fingerprints
from dsmt.core.progress import log
from dsmt.core.ragged import Array
from dsmt.features.dense import DISTORTION, frozen_features
from dsmt.features.templates import keys_of
from dsmt.features.weights import NAME, SparseVector
from dsmt.learn.latent import RULE_TEMPLATE, LatentSettings, Objective, parse_pairs
from dsmt.learn.likelihood import maximise
from dsmt.learn.loop import Learnt
from dsmt.pipeline.examples import Examples
from dsmt.search.chart.decoder import ChartDecoder
from dsmt.search.forest import Decoder, Sentence


def learn_rule_weights(
    decoder: Decoder, examples: Examples, numbers: Array, settings: LatentSettings, jobs: int
) -> Learnt:
    """Of the dense weights, only the glue's is learnt; unknown words keep their penalty."""
    assert isinstance(decoder, ChartDecoder)

    def pair(number: int) -> tuple[Sentence, Array]:
        return examples(number).sentence, examples.target.row(number)

    table, batches = decoder.models.table, parse_pairs(decoder, pair, numbers, settings, jobs)
    reached = sum(batch.pairs for batch in batches)
    log.info("The grammar yields %s of %s references.", f"{reached:,}", f"{len(numbers):,}")
    objective = Objective(batches, table.first_unit, settings.variance, jobs)
    weights = maximise(objective, settings.iterations)

    dense = frozen_features(decoder.models.dense_size).astype(np.float64)
    dense[DISTORTION] = -weights[0]
    sources = np.repeat(fingerprints(table.sources), np.diff(table.first_unit))
    sides, names = (
        np.column_stack([sources, fingerprints(table.targets)]),
        np.zeros(len(sources), NAME),
    )
    names["atoms"][:, :2] = sides.astype(np.int32)
    sparse = SparseVector(keys_of(RULE_TEMPLATE, sides), weights[1:].astype(np.float32), names)
    sparse = sparse.take(np.flatnonzero(sparse.values))
    return Learnt(dense, sparse, len(sparse.keys), [], reached / len(numbers))
