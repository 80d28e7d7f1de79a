"""Learning in shards, with parameter mixing (McDonald, Hall and Mann 2010).

Each shard learns from its own pairs for a round, and the changes are then averaged. A change
is averaged only over the shards that made one, so a rare feature keeps its whole step. If there are
too many features, those with the greatest L2 norm across shards are kept (Simianer et al. 2012).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from dsmt.core.cluster import Cluster
from dsmt.core.distinct import DistinctCounter
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array
from dsmt.features.weights import SparseVector
from dsmt.learn.candidates import Example
from dsmt.learn.learner import Learner
from dsmt.learn.method import Method
from dsmt.learn.parameters import HISTORY, Parameters, State
from dsmt.learn.proposals import Proposal
from dsmt.search.forest import Decoder


class _Task(NamedTuple):
    start: State
    method: Method  # with its functions, which a worker could not look up if they are a user's
    examples: Sequence[Example]


class _Report(NamedTuple):
    state: State  # of only the sparse features that changed
    fired: Array
    fired_level: int
    proposals: list[Proposal]  # without their samples


class ShardedLearner(Learner):
    """Its batch is a round. The shards run on the cluster if there is one, and else on threads."""

    def __init__(
        self, start: State, method: Method, frozen: Array, jobs: int, cluster: Cluster | None
    ) -> None:
        super().__init__(start, method, frozen, jobs)
        self.cluster, self.batch = cluster, self.settings.shards * self.settings.round

    def learn(self, decoder: Decoder, batch: Sequence[Example]) -> list[Proposal]:
        start, count = self.parameters.state, self.settings.shards
        tasks = [_Task(start, self.method, batch[n::count]) for n in range(count)]
        if self.cluster:
            reports = self.cluster.map(_learn_shard, decoder, tasks)
        else:
            reports = list(parallel_map(partial(_learn_shard, decoder), tasks, self.jobs))
        mixed = mix(start, [report.state for report in reports], self.settings.most_features)
        self.parameters = Parameters(mixed, self.settings, self.frozen)
        if (level := max(report.fired_level for report in reports)) > self.fired.level:
            self.fired = DistinctCounter(self.fired.kept, level)
        for report in reports:
            self.fired.add(report.fired)
        return [proposal for report in reports for proposal in report.proposals]


def mix(start: State, ends: Sequence[State], most: int = 0) -> State:
    """One state from the shards', with at `most` so many sparse features unless that is 0."""
    every = SparseVector(*map(np.concatenate, zip(*(state.sparse for state in (start, *ends)))))
    keys, firsts, rows = np.unique(every.keys, return_index=True, return_inverse=True)
    known = len(start.sparse.keys)
    before = np.zeros((len(keys), 1 + len(HISTORY.descr)))
    before[rows[:known]] = _columns(start.sparse.values, start.history)
    after = _columns(every.values[known:], np.concatenate([end.history for end in ends]))
    rows, changers = rows[known:], np.bincount(rows[known:], minlength=len(keys))
    totals = np.column_stack([np.bincount(rows, column, len(keys)) for column in after.T])
    mixed = np.where(changers[:, None], totals / np.maximum(changers, 1)[:, None], before)

    squares = (
        np.bincount(rows, after[:, 0] ** 2, len(keys)) + (len(ends) - changers) * before[:, 0] ** 2
    )
    kept = np.sort(np.argsort(-squares, kind="stable")[:most]) if most else slice(None)
    sparse = SparseVector(keys, mixed[:, 0].astype(np.float32), every.names[firsts]).take(kept)
    dense = np.mean([_columns(end.dense, end.dense_history) for end in ends], axis=0)
    steps, paid = max(end.steps for end in ends), max(end.paid for end in ends)
    return State(dense[:, 0].copy(), _history(dense), sparse, _history(mixed[kept]), steps, paid)


def _columns(weights: Array, history: Array) -> Array:
    return np.column_stack([weights, structured_to_unstructured(history)])


def _history(columns: Array) -> Array:
    return unstructured_to_structured(columns[:, 1:], HISTORY)


def _learn_shard(decoder: Decoder, task: _Task) -> _Report:
    learner, proposals = Learner(task.start, task.method, decoder.models.layout.frozen), []
    for example in task.examples:
        proposals.append(learner.learn(decoder, [example])[0])
    end, known = learner.parameters.state, len(task.start.history)
    changed = np.ones(len(end.history), bool)
    changed[:known] = end.history[:known] != task.start.history
    end = end._replace(sparse=end.sparse.take(changed), history=end.history[changed])
    return _Report(end, learner.fired.kept, learner.fired.level, proposals)
