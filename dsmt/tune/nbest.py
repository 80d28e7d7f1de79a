"""Moses' n-best format, and tuning on such a file with no decoder.

A line holds the sentence's number from 0, a translation, its features and its model score:

    0 ||| a small house ||| LM0= -12.5 TranslationModel0= -1.2 -3.4 pp_haus~house= 1 ||| -2.7

As in Moses, a name with an underscore is a sparse feature, which has one value and may be absent.
But one such as ``TM_in`` is dense if it has several values, or is on every line of the file.
Fields after the score, such as word links, are passed over. A translation may itself hold ``|||``.
"""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_lines
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.metrics.additive import make_metric
from dsmt.text.vocabulary import Vocabulary
from dsmt.tune.loop import Tuned, TuneSettings, tune
from dsmt.tune.pool import KBest, Point, Pool

LARGEST = 1e30  # of a feature or a score

_UNWRITABLE, _ESCAPED = re.compile(r"\|{3,}|[\r\n]"), re.compile(r"(?:&#124;){3,}|&#1[03];")
_SEPARATOR = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_TIGHT_START = re.compile(r"^([0-9]+)\|\|\|")  # as Moses 2 writes it
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Entry(NamedTuple):
    """One line of an n-best file."""

    sentence: int
    text: str
    names: Sequence[str]  # of each dense value; neighbours may share one
    dense: Sequence[float]
    sparse: Mapping[str, float]
    score: float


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
        from scipy.sparse import csr_array, hstack
        from scipy.sparse.linalg import lsqr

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


def format_entry(entry: Entry, keep_underscores: bool = False) -> str:
    """The line, without its end. In names, white space becomes ``~``, a dense name's underscores
    become hyphens unless kept, and a sparse name without an underscore gets one in front. In the
    text, ``|||`` and line ends become character references."""
    parts = [_dense_format(tuple(entry.names), keep_underscores) % tuple(entry.dense)]
    for name, value in entry.sparse.items():
        parts += [_label(name if "_" in name else f"_{name}"), f"{value:.8g}"]
    text = _UNWRITABLE.sub(lambda match: "".join(f"&#{ord(c)};" for c in match[0]), entry.text)
    return f"{entry.sentence} ||| {text} ||| {' '.join(parts)} ||| {entry.score:.8g}"


def parse_entry(line: str) -> Entry:
    fields = [field.strip() for field in _SEPARATOR.split(_TIGHT_START.sub(r"\1 ||| ", line))]
    # The score is the last field that is one number.
    last = max((at for at, field in enumerate(fields) if _NUMBER.fullmatch(field)), default=0)
    if last < 3 or not re.fullmatch(r"[0-9]{1,18}", fields[0]):
        raise DsmtError("expected 'number ||| translation ||| features ||| score'.")
    names: list[str] = []
    dense: list[float] = []
    sparse: dict[str, float] = {}
    for name, values in _labelled(fields[last - 1].split()):
        if not values:
            raise DsmtError(f"the feature '{name:.40}' has 0 values.")
        if "_" in name and len(values) == 1:
            sparse[name] = sparse.get(name, 0.0) + values[0]
        else:
            names += [name] * len(values)
            dense += values
    text = _ESCAPED.sub(lambda match: html.unescape(match[0]), " ||| ".join(fields[1 : last - 1]))
    return Entry(int(fields[0]), text, names, dense, sparse, _number(fields[last]))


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


def _labelled(tokens: Iterable[str]) -> list[tuple[str, list[float]]]:
    features: list[tuple[str, list[float]]] = []
    for token in tokens:
        if token.endswith(("=", ":")):  # Moses 1 wrote "lm: -12.5"
            features.append((token[:-1], []))
        elif features:
            features[-1][1].append(_number(token))
        else:
            raise DsmtError(f"expected a feature's name, as in 'LM0= -3.5', not '{token:.40}'.")
    return features


def _number(token: str) -> float:
    if not _NUMBER.fullmatch(token) or abs(float(token)) > LARGEST:
        raise DsmtError(f"'{token:.40}' is not a number between -{LARGEST:g} and {LARGEST:g}.")
    return float(token)


@cache
def _dense_format(names: tuple[str, ...], keep_underscores: bool) -> str:
    bent = names if keep_underscores else (name.replace("_", "-") for name in names)
    return " ".join(
        _label(name).replace("%", "%%") + " %.8g" * len(list(group))
        for name, group in groupby(bent)
    )


def _label(name: str) -> str:
    return "~".join(name.split()) + "="
