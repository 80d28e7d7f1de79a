"""A learner: decode a mini-batch with frozen weights, then update in order.

Decoding needs no lock and updates happen in a fixed order, so any number of threads learns the
same weights.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsmt.core.distinct import DistinctCounter
from dsmt.core.parallel import parallel_batches
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Example, Sample
from dsmt.learn.method import Method
from dsmt.learn.parameters import Parameters, State
from dsmt.learn.proposals import Proposal, judge, propose, worth_keeping
from dsmt.search.forest import Decoder
from dsmt.search.model import DecoderModels


class LearnerState(NamedTuple):
    """A learner's whole state, as arrays."""

    parameters: State
    gain: Array
    fired: Array
    fired_level: int
    kept: Sample  # the kept candidates of all sentences, end to end
    kept_by: Array  # the sentence of each


class Learner:
    def __init__(self, start: State, method: Method, frozen: Array, jobs: int = 1) -> None:
        self.method, self.frozen, self.jobs = method, frozen, jobs
        self.settings, self.batch = method.settings, method.settings.batch
        self.parameters = Parameters(start, self.settings, frozen)
        self.gain = method.bleu_gain()
        self.fired = DistinctCounter()  # the sparse features of all candidates so far
        self.kept: dict[int, Sample] = {}

    def learn(self, decoder: Decoder, batch: Sequence[Example]) -> list[Proposal]:
        weights = self.parameters.weights
        decode = partial(propose, decoder, weights=weights, method=self.method, kept=self.kept)
        size = -(-len(batch) // (2 * self.jobs - 1))  # small enough for threads to end together
        proposals = list(parallel_batches(decode, batch, self.jobs, size))
        for example, proposal in zip(batch, proposals):
            self.update(decoder.models, example, proposal)
        return proposals

    def update(self, models: DecoderModels, example: Example, proposal: Proposal) -> None:
        if (sample := proposal.sample) is None:
            self.parameters.finish_step()
            return
        settings, weights, number = self.settings, self.parameters.weights, example.number
        self.fired.add(sample.shared.edges.keys.values)
        candidates = judge(models, example, proposal, weights, self.method, self.gain)
        coefficients = self.method.coefficients(candidates)
        self.parameters.step(sample.shared.edges, sample.shared.spread(coefficients))
        self.gain.observe(number, proposal.best, sample.statistics[candidates.target])
        if settings.keep:
            kept = self.kept.get(number)
            self.kept[number] = worth_keeping(candidates, kept, proposal.truths, settings)

    def state(self) -> LearnerState:
        kept = Sample.concatenate(list(self.kept.values()) or [Sample.empty()])
        owners = np.repeat(np.array(list(self.kept), int), [s.size for s in self.kept.values()])
        fired = self.fired.kept, self.fired.level
        return LearnerState(self.parameters.state, self.gain.state(), *fired, kept, owners)

    def restore(self, state: LearnerState) -> None:
        self.parameters = Parameters(state.parameters, self.settings, self.frozen)
        self.gain.restore(state.gain)
        self.fired = DistinctCounter(state.fired, state.fired_level)
        bounds = np.flatnonzero(np.diff(state.kept_by, prepend=-1, append=-1)).tolist()
        self.kept = {
            int(state.kept_by[start]): state.kept.take(np.arange(start, stop))
            for start, stop in pairwise(bounds)
        }
