"""Reading Moses' text tables. A line of each kind:

    das haus ||| the house ||| 0.8 0.3 0.7 0.4 ||| 0-0 1-1 ||| 10 12 8
    das haus ||| the house ||| 0.6 0.2 0.2 0.6 0.2 0.2

The links and the counts (of the target, the source and the pair) are optional.
"""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.btu.table import LOG_FLOOR, Table
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_lines
from dsmt.core.hashing import fingerprints, index_of
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.text.vocabulary import Vocabulary

# What Moses takes for something other than a word: factors, and non-terminals.
NOT_A_WORD = re.compile(r"[^ ]*\|[^ ]*|(?<![^ ])\[[^ ]*\](?![^ ])")
_LINK = re.compile(r"([0-9]{1,3})-([0-9]{1,3})")
_LARGEST = float(np.finfo(np.float32).max)
_BATCH = 500  # lines held as Python objects at once; more would keep the garbage collector busy


class _Line(NamedTuple):
    source: list[str]
    target: list[str]
    scores: list[float]
    links: bytes  # LINK
    frequency: float


def read_table(
    phrase_path: PathLike,
    reordering_path: PathLike | None,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    scores: int,
    orientations: int,
    directions: Sequence[int],
    encoding: str = "utf-8",
) -> Table:
    """Read a phrase table, adding its words to the vocabularies, and perhaps a reordering table.

    `directions` lists `ENTERING`, `LEAVING` or both, in the order of the reordering table's
    columns. The other direction, and any pair that the reordering table lacks, scores 0.
    """
    batches = [
        (
            source_vocabulary.add(line.source for line in lines),
            target_vocabulary.add(line.target for line in lines),
            _packed([line.links for line in lines]),
            _logarithms(lines),
            np.array([line.frequency for line in lines], np.float32),
        )
        for lines in _batches(phrase_path, scores, encoding)
    ]
    if not batches:
        raise DsmtError(f"{display_name(phrase_path)} holds no phrase pairs.")
    columns = list(zip(*batches))
    sources, targets, links = map(Ragged.concatenate, columns[:3])
    logarithms, counts = map(np.concatenate, columns[3:])
    del batches, columns

    reordering = np.zeros((len(counts), 2, orientations if reordering_path else 0), np.float32)
    if reordering_path:
        vocabularies = source_vocabulary, target_vocabulary
        lines = _batches(reordering_path, len(directions) * orientations, encoding)
        _fill_reordering(reordering, _pair_keys(sources, targets), lines, vocabularies, directions)

    source_keys = fingerprints(sources)
    order = np.lexsort((-counts, source_keys))
    keys, first, sizes = np.unique(source_keys, return_index=True, return_counts=True)
    return Table(
        index=index_of(keys),
        sources=sources.take(first),
        first_unit=offsets_of(sizes),
        targets=targets.take(order),
        links=links.take(order),
        scores=logarithms[order],
        reordering=reordering[order],
        counts=counts[order],
        longest_source=int(sources.lengths.max()),
        longest_target=int(targets.lengths.max()),
    )


def _fill_reordering(
    reordering: Array,
    unit_keys: Array,
    batches: Iterator[list[_Line]],
    vocabularies: tuple[Vocabulary, Vocabulary],
    directions: Sequence[int],
) -> None:
    source, target = vocabularies
    orientations = reordering.shape[2]
    pairs, pair_of_unit = np.unique(unit_keys, return_inverse=True)
    scores = np.zeros((len(pairs), len(directions) * orientations), np.float32)
    for lines in batches:
        sources = source.encode(line.source for line in lines)
        keys = _pair_keys(sources, target.encode(line.target for line in lines))
        rows = np.searchsorted(pairs, keys) % len(pairs)
        known = pairs[rows] == keys
        scores[rows[known]] = _logarithms(lines)[known]
    reordering[:, list(directions)] = scores[pair_of_unit].reshape(len(unit_keys), -1, orientations)


def _pair_keys(sources: Ragged, targets: Ragged) -> Array:
    return 3 * fingerprints(sources) + fingerprints(targets)


def _packed(links: list[bytes]) -> Ragged:
    lengths = [len(row) // LINK.itemsize for row in links]
    return Ragged(np.frombuffer(b"".join(links), LINK), offsets_of(lengths))


def _logarithms(lines: list[_Line]) -> Array:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log([line.scores for line in lines]), LOG_FLOOR).astype(np.float32)


def _batches(path: PathLike, scores: int, encoding: str) -> Iterator[list[_Line]]:
    lines = _parsed_lines(path, scores, encoding)
    while batch := list(islice(lines, _BATCH)):
        yield batch


def _parsed_lines(path: PathLike, scores: int, encoding: str) -> Iterator[_Line]:
    for number, text in enumerate(read_lines(path, encoding), 1):
        if not text or text.isspace():
            continue
        try:
            line = _parse(text, scores)
        except ValueError as error:
            raise DsmtError(f"{display_name(path)}, line {number}: {error}") from None
        if line.source:  # Moses, too, skips a pair without a source side
            yield line


def _parse(text: str, scores: int) -> _Line:
    fields = text.replace("\t", " ").split("|||")
    if len(fields) < 3:
        raise ValueError("expected 'source ||| target ||| scores'.")
    source_text, target_text, numbers, link_text, count_text, *_ = *fields, "", ""
    source, target = _words(source_text), _words(target_text)
    values = _numbers(numbers)
    if len(values) != scores:
        raise ValueError(f"expected {scores} scores and found {len(values)}.")
    counts = _numbers(count_text)
    links = _links(link_text, len(source), len(target))
    return _Line(source, target, values, links, counts[2] if len(counts) > 2 else 1.0)


def _words(text: str) -> list[str]:
    if ("|" in text or "[" in text) and (found := NOT_A_WORD.search(text)):
        raise ValueError(
            f"'{found[0]}' has factors or is a non-terminal. Only plain phrase tables can be read."
        )
    words = list(filter(None, text.split(" ")))  # Moses keeps other white space inside words
    if len(words) > MAX_SENTENCE_LENGTH:
        raise ValueError(f"a phrase has more than {MAX_SENTENCE_LENGTH} words.")
    return words


def _numbers(text: str) -> list[float]:
    try:
        values = list(map(float, text.split()))
    except ValueError:
        values = [math.nan]
    for value in values:
        if not 0 <= value <= _LARGEST:
            raise ValueError(f"expected finite numbers, none negative, and found '{text.strip()}'.")
    return values


@functools.lru_cache(1 << 16)
def _links(text: str, source_length: int, target_length: int) -> bytes:
    links = set()
    for item in text.split():
        match = _LINK.fullmatch(item)
        if not match or int(match[1]) >= source_length or int(match[2]) >= target_length:
            raise ValueError(f"'{item}' is not a link, such as 0-1, between words of this pair.")
        links.add((int(match[1]), int(match[2])))
    return np.array(sorted(links), LINK).tobytes()
