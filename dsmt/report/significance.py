"""Whether two systems differ, when each has been trained with several seeds.

A difference in BLEU can be due to the choice of test sentences (Koehn 2004) or to optimiser
instability (Clark et al. 2011), so the bootstrap resamples both the sentences and the seeds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dsmt.core.parallel import random_stream
from dsmt.core.ragged import Array
from dsmt.metrics.bleu import bleu

SAMPLES = 1000


def statistics_of(scores: Sequence[Any]) -> list[list[int]]:
    """The statistics behind `sentence_scores`, laid out for `dsmt.metrics.bleu`."""
    return [[each.sys_len, each.ref_len, *each.counts, *each.totals] for each in scores]


def paired_bootstrap(system: Array, baseline: Array) -> float:
    """The two-sided p-value of the difference in mean BLEU.

    Both arguments are BLEU's statistics, [seed, sentence, statistic].
    """
    seeds, sentences, _ = system.shape
    random = random_stream(0, "bootstrap")
    observed = abs(np.mean(bleu(system.sum(axis=1)) - bleu(baseline.sum(axis=1))))
    gaps = np.empty(SAMPLES)
    for sample in range(SAMPLES):
        times = np.bincount(random.integers(sentences, size=sentences), minlength=sentences)
        by_seed = bleu(times @ system) - bleu(times @ baseline)
        gaps[sample] = by_seed[random.integers(seeds, size=seeds)].mean()
    # The centred differences approximate the distribution under the null hypothesis.
    return float((np.sum(np.abs(gaps - gaps.mean()) >= observed) + 1) / (SAMPLES + 1))
