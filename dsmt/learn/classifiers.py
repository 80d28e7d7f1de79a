"""Fitting a `Classifier`: each candidate against the rest, by logistic loss with L1 or L2.

A linear model weighs the templates' features. Boosted trees weigh the conjunctions of them that
they grow (Wellington et al. 2006). Both need the ``transduction`` extra, but only to be fitted.
"""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any
from warnings import catch_warnings

import numpy as np
lazy from scipy.sparse import csr_matrix

from dsmt.core.extras import needing_extra
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.learn.settings import TransductionSettings
from dsmt.search.classifier import NO_ANSWER, NODE, ROOT, Classifier, Events, places_in

_FEWEST_FOR_TREES = 10  # events; a smaller group gets its most frequent answer
_LIBRARIES = {"trees": "lightgbm", "linear": "sklearn.linear_model"}
_BOOSTING = {
    "objective": "multiclassova",
    "learning_rate": 0.3,
    "num_leaves": 16,
    "min_data_in_leaf": 2,
    "max_delta_step": 2.0,  # a rare answer's first Newton step would be huge
    "min_data_in_bin": 1,
    "force_row_wise": True,
    "enable_bundle": False,
    "num_threads": 1,
    "verbosity": -1,
}


def library_of(learner: str) -> Any:
    """The module that a learner needs, if it needs one."""
    with needing_extra("transduction"):
        return import_module(_LIBRARIES[learner]) if learner in _LIBRARIES else None


def fit_classifier(
    events: Events, answers: Array, settings: TransductionSettings, jobs: int = 1
) -> Classifier:
    """Events whose answer is `NO_ANSWER` teach nothing."""
    events, answers = events.take(answers != NO_ANSWER), answers[answers != NO_ANSWER]
    groups, candidates = _candidates(events.groups, answers, settings.candidates)
    most_frequent = Classifier(
        groups=groups,
        candidates=candidates,
        keys=np.empty(0, np.int64),
        weights=np.zeros((1, settings.candidates), np.float32),
        roots=Ragged.from_rows([()] * len(candidates), ROOT),
        nodes=np.empty(0, NODE),
        leaves=np.empty(0, np.float32),
    )
    if settings.learner == "most-frequent":
        return most_frequent
    rows = places_in(groups, events.groups)
    is_right = candidates[rows] == answers[:, None]  # [event, rank]
    if settings.learner == "linear":
        choices = (candidates != NO_ANSWER).sum(axis=1)[rows]
        return _with_weights(most_frequent, events.keys, is_right, choices, settings)
    return _with_trees(most_frequent, events.keys, is_right, rows, settings, jobs)


def _candidates(groups: Array, answers: Array, most: int) -> tuple[Array, Array]:
    """The distinct groups, and the most frequent answers of each."""
    groups, rows = np.unique(groups, return_inverse=True)
    answers, kinds = np.unique(answers, return_inverse=True)
    pairs, counts = np.unique(rows * len(answers) + kinds, return_counts=True)
    rows, kinds = np.divmod(pairs[np.lexsort((-counts, pairs // len(answers)))], len(answers))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.full((len(groups) + 1, most), NO_ANSWER, np.int64)
    table[rows[ranks < most], ranks[ranks < most]] = answers[kinds[ranks < most]]
    return groups, table


def _indicators(keys: Array) -> tuple[Any, Array, Array]:
    """The sparse matrix [event, feature], with each feature's key and template."""
    known, firsts, columns = np.unique(keys, return_index=True, return_inverse=True)
    columns = np.sort(columns.reshape(keys.shape)).ravel()
    cells = np.ones(keys.size), columns, np.arange(len(keys) + 1) * keys.shape[1]
    return csr_matrix(cells, (len(keys), len(known))), known, firsts % keys.shape[1]


def _with_weights(
    start: Classifier, keys: Array, is_right: Array, choices: Array, settings: TransductionSettings
) -> Classifier:
    """Groups share no feature, so one fit serves the n-th candidates of them all."""
    linear_model = library_of("linear")
    matrix, known, _ = _indicators(keys)
    weights = np.zeros((len(known), settings.candidates), np.float32)
    learner = linear_model.LogisticRegression(
        alpha=settings.strength,
        l1_ratio=float(settings.penalty == "l1"),
        solver="liblinear",
        dual=settings.penalty == "l2",
        fit_intercept=False,
        tol=0.01 if settings.penalty == "l1" else 0.1,
        random_state=0,
    )
    for rank in range(settings.candidates):  # on one thread: liblinear's random numbers are shared
        rows = np.flatnonzero(choices > max(rank, 1))
        if 0 < is_right[rows, rank].sum() < len(rows):
            with catch_warnings(action="ignore", category=FutureWarning):  # see pyproject.toml
                weights[:, rank] = learner.fit(matrix[rows], is_right[rows, rank]).coef_[0]
    is_used = weights.any(axis=1)
    return start._replace(keys=known[is_used], weights=np.vstack([weights[is_used], start.weights]))


def _with_trees(
    start: Classifier,
    keys: Array,
    is_right: Array,
    groups: Array,
    settings: TransductionSettings,
    jobs: int,
) -> Classifier:
    lightgbm = library_of("trees")

    options = _BOOSTING | {f"lambda_{settings.penalty}": settings.strength}

    def boost(rows: Array) -> list[tuple[int, Array, Array]]:
        """The rank, nodes and leaves of each tree of a group."""
        answered, ranks = is_right[rows].nonzero()
        if len(ranks) < _FEWEST_FOR_TREES or not ranks.any():
            return []
        matrix, known, templates = _indicators(keys[rows[answered]])
        classes = int(ranks.max()) + 1
        data = lightgbm.Dataset(matrix, ranks)
        booster = lightgbm.train(options | {"num_class": classes}, data, settings.rounds)
        trees = _read_trees(booster.model_to_string(), known, templates)
        return [(number % classes, *tree) for number, tree in enumerate(trees)]

    order = np.argsort(groups, kind="stable")
    ends = offsets_of(np.bincount(groups, minlength=len(start.groups)))[1:]
    roots, nodes, leaves, first_node, first_leaf = [], [start.nodes], [start.leaves], 0, 0
    for trees in parallel_map(boost, np.split(order, ends), jobs):
        roots.append(own := list[tuple[int, int]]())
        for rank, inner, values in (tree for tree in trees if tree[2].any()):
            for branches in inner["no"], inner["yes"]:
                branches += np.where(branches >= 0, first_node, -first_leaf)
            own.append((first_node if len(inner) else ~first_leaf, rank))
            nodes.append(inner)
            leaves.append(values)
            first_node, first_leaf = first_node + len(inner), first_leaf + len(values)
    return start._replace(
        roots=Ragged.from_rows(roots, ROOT),
        nodes=np.concatenate(nodes, dtype=NODE),
        leaves=np.concatenate(leaves),
    )


def _read_trees(model: str, keys: Array, templates: Array) -> Iterator[tuple[Array, Array]]:
    """The nodes and leaves of each tree in LightGBM's text. Absent features go left."""

    def rows(name: str, kind: type) -> list[Array]:
        return [np.array(line.split(), kind) for line in re.findall(rf"\n{name}=(.*)", model)]

    splits = (rows(name, np.int32) for name in ("split_feature", "left_child", "right_child"))
    for features, left, right, leaves in zip(*splits, rows("leaf_value", np.float32), strict=True):
        nodes = np.empty(len(features), NODE)
        nodes["key"], nodes["template"] = keys[features], templates[features]
        nodes["no"], nodes["yes"] = left, right
        yield nodes, leaves
