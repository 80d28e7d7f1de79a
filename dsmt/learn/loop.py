"""The one training loop: decode a mini-batch with frozen weights, then update in order.

Decoding needs no lock and updates happen in a fixed order, so any number of threads learns the
same weights.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dsmt.core.distinct import DistinctCounter
from dsmt.core.parallel import chunks, parallel_map, random_stream
from dsmt.core.progress import log, progress
from dsmt.core.ragged import Array
from dsmt.features.dense import frozen_features
from dsmt.features.weights import SparseVector, Weights
from dsmt.learn.candidates import Candidates, Example, propose
from dsmt.learn.parameters import Parameters
from dsmt.learn.rules import RULES, TARGETS
from dsmt.learn.settings import LearnSettings
from dsmt.metrics.bleu import bleu, length_ratio
from dsmt.metrics.gains import make_gain
from dsmt.search.forest import Decoder


class Fold(NamedTuple):
    """Some examples, and a way to get a decoder whose models have not seen them."""

    numbers: Array
    decoder: Callable[[], Decoder]


class Learnt(NamedTuple):
    dense: Array
    sparse: SparseVector
    features_fired: int  # distinct sparse features among all candidates
    epochs: list[dict[str, Any]]


def learn(
    example: Callable[[int], Example],
    folds: Sequence[Fold],
    start: Array,
    settings: LearnSettings,
    evaluate: Callable[[Weights], Array] | None,
    seed: int,
    jobs: int,
) -> Learnt:
    """Learn from the dense weights `start`, and keep the epoch that does best on dev.

    `evaluate` gives the dev set's BLEU statistics; without it the last epoch is kept.
    """
    learner = Learner(example, _rescaled(start, settings.start_norm), settings, jobs)
    epochs: list[dict[str, Any]] = []
    for epoch in range(1, settings.epochs + 1):
        began, random = time.perf_counter(), random_stream(seed, "learn", epoch)
        statistics = 0
        for place, fold in enumerate(random.permutation(len(folds)), 1):
            label = f"Epoch {epoch}, fold {place} of {len(folds)}"
            numbers = random.permutation(folds[fold].numbers)
            statistics += learner.run(folds[fold].decoder(), numbers, label)
        dense, sparse = learner.parameters.result()
        dev = evaluate(Weights(dense, sparse.table())) if evaluate else None
        epochs.append(_summary(epoch, statistics, dev, sparse, time.perf_counter() - began))
        if dev is None or epochs[-1] is max(epochs, key=lambda summary: summary["dev_bleu"]):
            best = dense, sparse
    return Learnt(*best, learner.fired.count, epochs)


class Learner:
    def __init__(
        self, example: Callable[[int], Example], start: Array, settings: LearnSettings, jobs: int
    ) -> None:
        self.example, self.settings, self.jobs = example, settings, jobs
        self.parameters = Parameters(start, settings)
        self.gain = make_gain(settings.gain)
        self.fired = DistinctCounter()

    def run(self, decoder: Decoder, numbers: Array, label: str) -> Any:
        """Learn from the examples `numbers`. Return the BLEU statistics of the model's bests."""
        statistics = 0
        for batch in progress(chunks(len(numbers), self.settings.batch), label):
            examples = [self.example(int(numbers[position])) for position in batch]
            decode = partial(
                propose, decoder, weights=self.parameters.weights, k=self.settings.kbest
            )
            proposals = list(parallel_map(decode, examples, self.jobs, ahead=len(examples)))
            for example, candidates in zip(examples, proposals):
                statistics += self.update(example, candidates)
        return statistics

    def update(self, example: Example, candidates: Candidates) -> Array:
        shared = candidates.shared
        self.fired.add(shared.edges.keys.values)
        candidates.scores = shared.total(shared.edges.scores(self.parameters.weights))
        candidates.gains = self.gain(candidates.statistics, example.number)
        candidates.target = TARGETS[self.settings.target](candidates)
        coefficients = RULES[self.settings.rule](candidates, self.settings)
        self.parameters.step(shared.edges, shared.spread(coefficients))
        best = candidates.statistics[candidates.scores.argmax()]
        self.gain.observe(example.number, best, candidates.statistics[candidates.target])
        return best


def _rescaled(dense: Array, norm: float) -> Array:
    frozen = frozen_features(len(dense))
    return np.where(frozen, dense, dense * norm / (np.abs(dense[~frozen]).sum() or 1.0))


def _summary(
    epoch: int, train: Any, dev: Array | None, sparse: SparseVector, seconds: float
) -> dict[str, Any]:
    summary = {"epoch": epoch, "train_bleu": 100 * float(bleu(train)), "weights": len(sparse.keys)}
    text = f"Epoch {epoch}: BLEU {summary['train_bleu']:.2f} on the training text"
    if dev is not None:
        summary |= {"dev_bleu": 100 * float(bleu(dev)), "dev_ratio": float(length_ratio(dev))}
        text += f", {summary['dev_bleu']:.2f} on dev (length ratio {summary['dev_ratio']:.3f})"
    log.info("%s; %s sparse weights; %.0f s", text, f"{len(sparse.keys):,}", seconds)
    return summary
