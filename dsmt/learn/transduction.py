"""Word transduction (Wellington et al. 2006): tell a source word's translation from its context.

Each source word has a classifier for each of its most frequent translations, trained against the
rest by logistic loss under an L1 or an L2 penalty. A linear one weighs the templates' features.
Boosted trees weigh the conjunctions of them that they grow. It needs the ``transduction`` extra.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from dsmt.core.errors import DsmtError
from dsmt.core.extras import needing_extra
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array, Ragged
from dsmt.core.settings import Settings
from dsmt.features.templates import Template, keys_of
from dsmt.text.vocabulary import END, START

NO_WORD = -1
_FEWEST_FOR_TREES = 10  # events; a rarer word gets its most frequent translation

_ROUNDS = 20  # of boosting


class TransducerSettings(Settings):
    learner: Literal["linear", "trees"] = "linear"
    penalty: Literal["l1", "l2"] = "l1"
    strength: float = Field(default=1.0, gt=0)  # of the penalty
    candidates: int = Field(default=8, ge=1)  # translations of each word


class Events(NamedTuple):
    """One for each link that shares neither of its words with another."""

    words: Array
    keys: Array  # int64 [event, template]
    translations: Array


def read_events(
    bitext: tuple[Ragged, Ragged, Ragged],
    templates: Sequence[Template],
    views: dict[str, Array],
) -> Events:
    """The templates may read only ``source`` atoms. `views` shows each word under each view."""
    if any(atom.name != "source" for each in templates for atom in each.atoms):
        raise DsmtError("A transducer's templates may read only source words.")
    source, target, links = bitext
    pairs = np.repeat(np.arange(links.size), links.lengths)
    here = source.offsets[pairs] + links.values["source"]
    there = target.offsets[pairs] + links.values["target"]
    alone = (np.bincount(here)[here] == 1) & (np.bincount(there)[there] == 1)
    pairs, here, there = pairs[alone], here[alone], there[alone]

    def around(offset: int) -> Array:
        edges = here + offset < source.offsets[pairs], here + offset >= source.offsets[pairs + 1]
        return np.select(edges, [START, END], source.values.take(here + offset, mode="clip"))

    keys = [
        keys_of(
            each, np.column_stack([views[atom.view][around(atom.offset)] for atom in each.atoms])
        )
        for each in templates
    ]
    return Events(source.values[here], np.column_stack(keys), target.values[there])


class Transducer:
    """`size` is its number of non-zero weights, or of leaves."""

    def __init__(self, events: Events, settings: TransducerSettings, jobs: int = 1) -> None:
        self.candidates = _candidates(events, settings.candidates)
        kind = _Linear if settings.learner == "linear" else _Trees
        self._classifiers = kind(events, self.candidates, settings, jobs)
        self.size = self._classifiers.size

    def predict(self, events: Events) -> Array:
        """Each event's translation, or `NO_WORD`. Of equals, the most frequent wins."""
        candidates = self.candidates.take(events.words, axis=0, mode="clip")
        scores = np.where(candidates == NO_WORD, -np.inf, self._classifiers.scores(events))
        return candidates[np.arange(len(scores)), scores.argmax(axis=1)]

    def accuracy(self, events: Events) -> float:
        return float(np.mean(self.predict(events) == events.translations))


def _candidates(events: Events, most: int) -> Array:
    """[word, rank]: each word's most frequent translations. The last row is for later words."""
    width = np.int64(events.translations.max() + 1)
    pairs, counts = np.unique(events.words * width + events.translations, return_counts=True)
    words, translations = np.divmod(pairs[np.lexsort((-counts, pairs // width))], width)
    ranks = np.arange(len(words)) - np.searchsorted(words, words)
    table = np.full((words[-1] + 2, most), NO_WORD)
    table[words[ranks < most], ranks[ranks < most]] = translations[ranks < most]
    return table


class _Linear:
    """Every template reads the word itself, so one fit serves all the words' n-th candidates."""

    def __init__(
        self, events: Events, candidates: Array, settings: TransducerSettings, jobs: int
    ) -> None:
        from scipy.sparse import csr_array

        with needing_extra("transduction"):
            from sklearn.linear_model import LogisticRegression

        self._keys, columns = np.unique(events.keys, return_inverse=True)
        columns = columns.reshape(events.keys.shape).astype(np.int32)
        choices = (candidates != NO_WORD).sum(axis=1)[events.words]

        def fit(rank: int) -> Array:
            rows = np.flatnonzero(choices > max(rank, 1))
            right = candidates[events.words[rows], rank] == events.translations[rows]
            if right.all() or not right.any():
                return np.zeros(len(self._keys))
            offsets = np.arange(len(rows) + 1, dtype=np.int32) * events.keys.shape[1]
            cells = np.ones(offsets[-1]), np.sort(columns[rows]).ravel(), offsets
            learner = LogisticRegression(
                l1_ratio=float(settings.penalty == "l1"),
                C=1 / settings.strength,
                solver="liblinear",
                dual=settings.penalty == "l2",
                fit_intercept=False,
                tol=0.01 if settings.penalty == "l1" else 0.1,
                random_state=0,
            )
            return learner.fit(csr_array(cells, (len(rows), len(self._keys))), right).coef_[0]

        # One thread: liblinear's random numbers are shared by all.
        self._weights = np.column_stack([fit(rank) for rank in range(settings.candidates)])
        self.size = int(np.count_nonzero(self._weights))

    def scores(self, events: Events) -> Array:
        rows = _places(self._keys, events.keys)
        return np.sum(self._weights[rows] * (rows >= 0)[..., None], axis=1)


class _Trees:
    """Each template is a category, and each split asks whether it has one value."""

    def __init__(
        self, events: Events, candidates: Array, settings: TransducerSettings, jobs: int
    ) -> None:
        with needing_extra("transduction"):
            import lightgbm

        options = {
            "objective": "multiclassova",
            f"lambda_{settings.penalty}": settings.strength,
            "learning_rate": 0.3,
            "num_leaves": 16,
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "max_cat_to_onehot": 1 << 30,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }

        def fit(group: tuple[int, Array]) -> tuple[int, tuple[list[Array], Any]]:
            word, rows = group
            right = events.translations[rows, None] == candidates[word]
            rows, labels = rows[right.any(axis=1)], right.nonzero()[1]
            values = [np.unique(column) for column in events.keys[rows].T]
            data = lightgbm.Dataset(
                _categories(values, events.keys[rows]),
                labels,
                categorical_feature=[*range(len(values))],
            )
            trees = lightgbm.train(options | {"num_class": labels.max() + 1}, data, _ROUNDS)
            return word, (values, trees)

        ambiguous = (candidates != NO_WORD).sum(axis=1) > 1
        groups = [g for g in _by_word(events) if ambiguous[g[0]] and len(g[1]) >= _FEWEST_FOR_TREES]
        self._fitted, self._width = dict(parallel_map(fit, groups, jobs)), settings.candidates
        self.size = sum(_leaves(trees) for _, trees in self._fitted.values())

    def scores(self, events: Events) -> Array:
        scores = np.zeros((len(events.words), self._width))
        for word, rows in _by_word(events):
            if word in self._fitted:
                values, trees = self._fitted[word]
                found = trees.predict(_categories(values, events.keys[rows]), num_threads=1)
                scores[rows, : found.shape[1]] = found
        return scores


def _by_word(events: Events) -> Iterator[tuple[int, Array]]:
    order = np.argsort(events.words, kind="stable")
    words, firsts = np.unique(events.words[order], return_index=True)
    return zip(words.tolist(), np.split(order, firsts[1:]))


def _places(known: Array, keys: Array) -> Array:
    """Where each of `keys` is among the sorted `known`; -1 if it is not."""
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, -1)


def _categories(values: list[Array], keys: Array) -> Array:
    return np.column_stack(list(map(_places, values, keys.T))).astype(np.float32)


def _leaves(trees: Any) -> int:
    lines = re.findall(r"^leaf_value=(.*)", trees.model_to_string(), re.MULTILINE)
    return int(np.count_nonzero(np.array(" ".join(lines).split(), float)))
