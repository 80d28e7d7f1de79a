"""Reading Moses' phrase table and reordering table into a `Table`."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dsmt.align.links import MAX_SENTENCE_LENGTH
from dsmt.btu.moses_lines import (
    BAD_COLUMNS,
    BAD_LINK,
    BAD_NUMBER,
    BAD_SCORE_COUNT,
    SOUND,
    TOO_LONG,
    Lines,
    parse_lines,
)
from dsmt.btu.table import LOG_FLOOR, Table, make_table
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_lines
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.core.scanning import as_bytes
from dsmt.text.vocabulary import Vocabulary

# Tokens that Moses reads as factors or non-terminals rather than as words.
NOT_A_WORD = re.compile(r"[^ ]*\|[^ ]*|(?<![^ ])\[[^ ]*\](?![^ ])")
_LINES_IN_BLOCK = 1 << 13
_FAULTS = {
    BAD_COLUMNS: "expected 'source ||| target ||| scores'",
    TOO_LONG: f"a phrase has more than {MAX_SENTENCE_LENGTH} words",
    BAD_NUMBER: "expected finite numbers, none negative, and found '{column:.80}'",
    BAD_SCORE_COUNT: "expected {scores} scores and found {found}",
    BAD_LINK: "one of '{column:.80}' is not a link, such as 0-1, between words of this pair",
}
Encode = Callable[[list[list[str]]], Ragged]


class _Block(NamedTuple):
    sources: Ragged
    targets: Ragged
    links: Ragged
    logarithms: Array
    counts: Array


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
    adding = source_vocabulary.add, target_vocabulary.add
    columns = list(zip(*_blocks(phrase_path, scores, adding, encoding)))
    if not columns or not any(map(len, columns[-1])):
        raise DsmtError(f"{display_name(phrase_path)} holds no phrase pairs.")
    sources, targets, links = map(Ragged.concatenate, columns[:3])
    logarithms, counts = map(np.concatenate, columns[3:])
    del columns

    reordering = np.zeros((len(counts), 2, orientations if reordering_path else 0), np.float32)
    if reordering_path:
        finding = source_vocabulary.encode, target_vocabulary.encode
        blocks = _blocks(reordering_path, len(directions) * orientations, finding, encoding)
        _fill_reordering(reordering, _pair_keys(sources, targets), blocks, directions)

    source_keys = fingerprints(sources)
    order = np.lexsort((-counts, source_keys))
    _, first, sizes = np.unique(source_keys, return_index=True, return_counts=True)
    return make_table(
        sources=sources.take(first),
        first_unit=offsets_of(sizes),
        targets=targets.take(order),
        links=links.take(order),
        scores=logarithms[order],
        reordering=reordering[order],
        counts=counts[order],
    )


def _fill_reordering(
    reordering: Array, unit_keys: Array, blocks: Iterator[_Block], directions: Sequence[int]
) -> None:
    orientations = reordering.shape[2]
    pairs, pair_of_unit = np.unique(unit_keys, return_inverse=True)
    scores = np.zeros((len(pairs), len(directions) * orientations), np.float32)
    for block in blocks:
        keys = _pair_keys(block.sources, block.targets)
        rows = np.searchsorted(pairs, keys) % len(pairs)
        known = pairs[rows] == keys
        scores[rows[known]] = block.logarithms[known]
    reordering[:, list(directions)] = scores[pair_of_unit].reshape(len(unit_keys), -1, orientations)


def _pair_keys(sources: Ragged, targets: Ragged) -> Array:
    return 3 * fingerprints(sources) + fingerprints(targets)


def _blocks(
    path: PathLike, scores: int, encoders: tuple[Encode, Encode], encoding: str
) -> Iterator[_Block]:
    stream, first = read_lines(path, encoding), 1
    while block := list(islice(stream, _LINES_IN_BLOCK)):
        try:
            yield _parse(block, scores, encoders)
        except _BadLine as error:
            line, message = error.args
            raise DsmtError(f"{display_name(path)}, line {first + line}: {message}.") from None
        first += len(block)


class _BadLine(Exception):
    """A line's place in its block, and what is wrong with it."""


def _parse(block: list[str], scores: int, encoders: tuple[Encode, Encode]) -> _Block:
    text = as_bytes(block)
    lines = Lines.empty(text, len(block), scores)
    fault, line, place = parse_lines(text, lines)
    if fault != SOUND:
        column = block[line].split("|||")[place].strip()
        found = len(column.split())
        raise _BadLine(line, _FAULTS[fault].format(column=column, scores=scores, found=found))
    rows = np.flatnonzero(lines.sources.lengths)  # Moses, too, skips a pair without a source side
    with np.errstate(divide="ignore"):
        logarithms = np.maximum(np.log(lines.scores[rows]), LOG_FLOOR).astype(np.float32)
    return _Block(
        _ids(text.tobytes(), lines.sources, rows, encoders[0]),
        _ids(text.tobytes(), lines.targets, rows, encoders[1]),
        lines.links.take(rows),
        logarithms,
        lines.counts[rows, -1].astype(np.float32),
    )


def _ids(text: bytes, words: Ragged, rows: Array, encode: Encode) -> Ragged:
    """Encode the given rows as word ids. Each distinct word is decoded and checked only once."""
    places = words.with_values(np.arange(words.offsets[-1])).take(rows)
    _, firsts, which = np.unique(
        words.values["key"][places.values], return_index=True, return_inverse=True
    )
    order = np.argsort(firsts)  # words are numbered as they appear
    distinct = places.values[firsts[order]]
    spellings = [text[start:stop].decode() for _, start, stop in words.values[distinct].tolist()]
    for place, word in zip(distinct.tolist(), spellings):
        if ("|" in word or "[" in word) and NOT_A_WORD.search(word):
            raise _BadLine(
                words.offsets.searchsorted(place, side="right") - 1,
                f"'{word}' has factors or is a non-terminal. Only plain phrase tables can be read",
            )
    ids = np.empty(len(order), np.int32)
    ids[order] = encode([spellings]).values
    return places.with_values(ids[which])
