"""A learner: threads decode some pairs while the weights are updated with those before them.

The decoders see the updates only at fixed points, and updates happen in a fixed order. So any
number of threads learns the same weights.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from dsmt.core.distinct import DistinctCounter
from dsmt.core.parallel import chunks
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Example, Sample
from dsmt.learn.method import Method
from dsmt.learn.parameters import Parameters, State
from dsmt.learn.proposals import Proposal, judge, propose, worth_keeping
from dsmt.search.forest import Decoder
from dsmt.search.model import DecoderModels

_BATCHES_A_CALL = 8  # a checkpoint can be taken only between calls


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
        self.settings = settings = method.settings
        self.batch = _BATCHES_A_CALL * settings.batch if settings.batch > 1 else 1  # for `learn`
        self.parameters = Parameters(start, self.settings, frozen)
        self.gain = method.bleu_gain()
        self.fired = DistinctCounter()  # the sparse features of all candidates so far
        self.kept: dict[int, Sample] = {}

    def learn(self, decoder: Decoder, examples: Sequence[Example]) -> list[Proposal]:
        """Decode half a mini-batch while updating with the previous half."""
        half, proposals = max(self.settings.batch // 2, 1), list[Proposal]()
        with ThreadPoolExecutor(self.jobs) as threads:
            for first in range(0, len(examples) + half, half):
                decoding = self._start(threads, decoder, examples[first : first + half])
                for place in range(max(first - half, 0), len(proposals)):
                    self.update(decoder.models, examples[place], proposals[place])
                    proposals[place] = proposals[place]._replace(sample=None)
                proposals += chain.from_iterable(decoding)
                self.parameters.commit()
        return proposals

    def _start(
        self, threads: ThreadPoolExecutor, decoder: Decoder, examples: Sequence[Example]
    ) -> Iterator[list[Proposal]]:
        """Set the threads to work, with two tasks each so that they end together."""
        weights, tasks = self.parameters.weights, 1 if self.jobs == 1 else 2 * self.jobs
        decode = partial(propose, decoder, weights=weights, method=self.method, kept=self.kept)
        parts = chunks(len(examples), -(-len(examples) // tasks) or 1)
        batches = [examples[part.start : part.stop] for part in parts]
        return map(decode, batches) if self.jobs == 1 else threads.map(decode, batches)

    def update(self, models: DecoderModels, example: Example, proposal: Proposal) -> None:
        if (sample := proposal.sample) is None:
            self.parameters.skip_step()
            return
        settings, number = self.settings, example.number
        weights = self.parameters.weights, self.parameters.pending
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
