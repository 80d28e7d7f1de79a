"""Tuning on a file in Moses' n-best format, with no decoder."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, hstack
lazy from scipy.sparse.linalg import lsqr

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_lines
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.formats.nbest import Entry, parse_entry
from dsmt.metrics.additive import make_metric
from dsmt.text.vocabulary import Vocabulary
from dsmt.tune.loop import Tuned, TuneSettings, tune
from dsmt.tune.pool import KBest, Point, Pool


class NBest(NamedTuple):
    """A whole file."""

    lists: list[KBest]
    scores: list[Array]  # the model score of each candidate
    dense_names: Sequence[str]
    sparse_names: list[str]  # a feature's key is its place here
    vocabulary: Vocabulary

    def spell(self, ids: Array) -> str:
        return " ".join(self.vocabulary.decode(ids))

    def encode(self, references: Sequence[Sequence[str]]) -> list[Ragged]:
        """``references[i]`` holds those of sentence i, tokenised as the candidates are."""
        if any(isinstance(each, str) for each in references):
            raise DsmtError(
                "Give a list of references for each sentence, as in [[r1], [r2], [r3]]."
            )
        return [self.vocabulary.add(map(str.split, each)) for each in references]

    def pool(self, references: Sequence[Sequence[str]]) -> Pool:
        pool = Pool(self.encode(references), make_metric("bleu", self.spell))
        pool.add(self.lists)
        return pool

    def weights(self) -> Point:
        """Recover the weights, by least squares on the score differences within each list."""
        whole, width = KBest.concatenate(self.lists), len(self.dense_names)
        shape = whole.size, len(self.sparse_names)
        sparse = csr_array((whole.firings.values, *whole.sparse), shape=shape)
        features = hstack([csr_array(whole.dense), sparse], format="csr")
        sizes, scores = [kbest.size for kbest in self.lists], np.concatenate(self.scores)
        firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        found = lsqr(features - features[firsts], scores - scores[firsts], iter_lim=200)[0]
        return Point(found[:width], np.arange(len(self.sparse_names)), found[width:])

    def rescored(self, point: Point) -> list[Array]:
        """The score of each candidate under other weights."""
        sparse, scores = point.sparse_weights(np.arange(len(self.sparse_names))), []
        for kbest in self.lists:
            rows = np.repeat(np.arange(kbest.size), kbest.sparse.lengths)
            firings = sparse[kbest.sparse.values] * kbest.firings.values
            scores.append(kbest.dense @ point.dense + np.bincount(rows, firings, kbest.size))
        return scores

    def entries(self, scores: Sequence[Array]) -> Iterator[Entry]:
        """The lines, each list sorted by `scores`: the file's own, `rescored` or a reranker's."""
        for sentence, (kbest, own) in enumerate(zip(self.lists, scores)):
            firings = kbest.firings
            for row in np.argsort(-own, kind="stable").tolist():
                names = [self.sparse_names[key] for key in kbest.sparse.row(row)]
                sparse = dict(zip(names, firings.row(row).tolist()))
                text, dense = self.spell(kbest.yields.row(row)), kbest.dense[row].tolist()
                yield Entry(sentence, text, self.dense_names, dense, sparse, float(own[row]))


def tune_nbest(
    nbest: NBest,
    references: Sequence[Sequence[str]],
    settings: TuneSettings,
    *,
    start: Point,
    seed: int = 0,
    jobs: int = 1,
) -> Tuned:
    """Tune with sorting in place of decoding, from the weights `start`."""

    def decode(point: Point) -> list[KBest]:
        orders = (np.argsort(-scores, kind="stable") for scores in nbest.rescored(point))
        return list(map(KBest.take, nbest.lists, orders))

    frozen, encoded = np.zeros(len(nbest.dense_names), bool), nbest.encode(references)
    return tune(
        decode, encoded, start, settings, frozen=frozen, spell=nbest.spell, seed=seed, jobs=jobs
    )


def read_nbest(path: PathLike, encoding: str = "utf-8") -> NBest:
    """Sentences must be numbered in order from 0, and every line have the same dense features."""
    lists, scores, vocabulary = [], [], Vocabulary()
    names: Sequence[str] = ()
    keys: dict[str, int] = {}
    for _, group in groupby(_checked_entries(path, encoding), key=lambda entry: entry.sentence):
        entries = list(group)
        names, firings = entries[0].names, [entry.sparse for entry in entries]
        sparse = ([keys.setdefault(name, len(keys)) for name in row] for row in firings)
        kbest = KBest(
            vocabulary.add(entry.text.split() for entry in entries),
            np.array([entry.dense for entry in entries]),
            Ragged.from_rows(sparse, np.int64),
            np.array([amount for row in firings for amount in row.values()]),
        )
        lists.append(kbest)
        scores.append(np.array([entry.score for entry in entries]))
    if not lists:
        raise DsmtError(f"{display_name(path)} has no translations in it.")
    nbest = _constant_names_dense(NBest(lists, scores, names, list(keys), vocabulary))
    if not nbest.dense_names:
        raise DsmtError(f"{display_name(path)} has no dense feature: none is on every line.")
    return nbest


def _constant_names_dense(nbest: NBest) -> NBest:
    """Move the sparse features that every line has, such as ``LM_in``, among the dense ones."""
    counts = np.bincount(np.concatenate([kbest.sparse.values for kbest in nbest.lists]))
    is_dense = counts == sum(kbest.size for kbest in nbest.lists)
    if not is_dense.any():
        return nbest
    width, lists = np.count_nonzero(is_dense), []
    new_keys = np.where(is_dense, np.cumsum(is_dense), np.cumsum(~is_dense)) - 1
    for kbest in nbest.lists:
        moves = is_dense[kbest.sparse.values]
        keys, amounts = new_keys[kbest.sparse.values], kbest.firings.values
        moved = np.empty((kbest.size, width))
        moved[np.repeat(np.arange(kbest.size), width), keys[moves]] = amounts[moves]
        sparse = Ragged(keys[~moves], offsets_of(kbest.sparse.lengths - width))
        lists.append(KBest(kbest.yields, np.hstack([kbest.dense, moved]), sparse, amounts[~moves]))
    return nbest._replace(
        lists=lists,
        dense_names=[*nbest.dense_names, *compress(nbest.sparse_names, is_dense)],
        sparse_names=list(compress(nbest.sparse_names, ~is_dense)),
    )


def _checked_entries(path: PathLike, encoding: str) -> Iterator[Entry]:
    previous = None
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            entry = parse_entry(line)
            expected = (previous.sentence, previous.sentence + 1) if previous else (0,)
            if entry.sentence not in expected:
                raise DsmtError(
                    f"sentence {entry.sentence} where {' or '.join(map(str, expected))} should be. "
                    "Every sentence needs a list, in order from 0."
                )
            if previous and entry.names != previous.names:
                raise DsmtError("the dense features are not those of the line before.")
        except DsmtError as error:
            raise DsmtError(f"{display_name(path)}, line {number}: {error}") from None
        yield entry
        previous = entry
