"""A learner: decode a mini-batch with frozen weights, then update in order.

Decoding needs no lock and updates happen in a fixed order, so any number of threads learns the
same weights.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsmt.core.distinct import DistinctCounter
from dsmt.core.errors import DsmtError
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates, Example, Sample
from dsmt.learn.parameters import Parameters, State
from dsmt.learn.rules import Rule, rule_named
from dsmt.learn.settings import LearnSettings
from dsmt.learn.targets import Proposal, judge, propose, worth_keeping
from dsmt.metrics.gains import make_gain
from dsmt.search.forest import Decoder


class Memory(NamedTuple):
    """A learner's whole state, as arrays."""

    parameters: State
    gain: Array
    fired: Array
    fired_level: int
    kept: Sample  # the kept candidates of all sentences, end to end
    kept_by: Array  # the sentence of each


class Learner:
    def __init__(
        self, start: State, settings: LearnSettings, jobs: int = 1, rule: Rule | None = None
    ) -> None:
        self.settings, self.jobs, self.batch = settings, jobs, settings.batch
        self.parameters = Parameters(start, settings)
        self.rule, self.gain = rule or rule_named(settings.rule), make_gain(settings.gain)
        self.fired = DistinctCounter()  # the sparse features of all candidates so far
        self.kept: dict[int, Sample] = {}

    def learn(self, decoder: Decoder, batch: Sequence[Example]) -> list[Proposal]:
        weights = self.parameters.weights

        def decode(example: Example) -> Proposal:
            kept = self.kept.get(example.number)
            return propose(decoder, example, weights, self.settings, kept)

        proposals = list(parallel_map(decode, batch, self.jobs, ahead=len(batch)))
        for example, proposal in zip(batch, proposals):
            self.update(example.number, proposal)
        return proposals

    def update(self, number: int, proposal: Proposal) -> None:
        if (sample := proposal.sample) is None:
            self.parameters.rest()
            return
        settings, weights = self.settings, self.parameters.weights
        self.fired.add(sample.shared.edges.keys.values)
        candidates = judge(sample, proposal.truths, weights, self.gain, number, settings)
        self.parameters.step(sample.shared.edges, sample.shared.spread(self._apply(candidates)))
        self.gain.observe(number, proposal.best, sample.statistics[candidates.target])
        if settings.keep:
            kept = self.kept.get(number)
            self.kept[number] = worth_keeping(candidates, kept, proposal.truths, settings)

    def memory(self) -> Memory:
        kept = Sample.concatenate(list(self.kept.values()) or [Sample.empty()])
        owners = np.repeat(np.array(list(self.kept), int), [s.size for s in self.kept.values()])
        fired = self.fired.kept, self.fired.level
        return Memory(self.parameters.state, self.gain.state(), *fired, kept, owners)

    def recall(self, memory: Memory) -> None:
        self.parameters = Parameters(memory.parameters, self.settings)
        self.gain.restore(memory.gain)
        self.fired = DistinctCounter(memory.fired, memory.fired_level)
        bounds = np.flatnonzero(np.diff(memory.kept_by, prepend=-1, append=-1)).tolist()
        self.kept = {
            int(memory.kept_by[start]): memory.kept.take(np.arange(start, stop))
            for start, stop in pairwise(bounds)
        }

    def _apply(self, candidates: Candidates) -> Array:
        coefficients = np.asarray(self.rule(candidates, self.settings), np.float64)
        if coefficients.shape != candidates.scores.shape or not np.isfinite(coefficients.sum()):
            raise DsmtError(
                f"The rule '{self.settings.rule}' must give a finite number for each candidate. "
                "If it diverged, lower learn.rate and learn.dense_rate."
            )
        return coefficients
