"""Links as text: a line for each pair, holding ``i-j`` for each link, source first, from 0.

>>> format_links(np.array([(0, 1), (2, 0)], LINK))
'0-1 2-0'
"""

import re
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from dsmt.align.links import LINK, MAX_SENTENCE_LENGTH
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_lines
from dsmt.core.ragged import Array, Ragged, offsets_of

_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


def format_links(links: Array | Iterable[tuple[int, int]]) -> str:
    pairs = links.tolist() if isinstance(links, np.ndarray) else links
    return " ".join(f"{source}-{target}" for source, target in pairs)


def read_links(
    path: PathLike, source_lengths: Array, target_lengths: Array, encoding: str = "utf-8"
) -> Ragged:
    """The links of pairs with the given lengths, sorted and without repeats.

    A pair too long for `LINK` gets an empty row. Blank lines after the last pair do no harm.
    """
    name, pairs = display_name(path), len(source_lengths)
    positions, sizes = array("B"), []
    lines = enumerate(read_lines(path, encoding), start=1)
    for sources, targets, (number, line) in zip(
        np.asarray(source_lengths).tolist(), np.asarray(target_lengths).tolist(), lines
    ):
        links = sorted(set(_parse(line, sources, targets, f"{name}, line {number}")))
        if max(sources, targets) > MAX_SENTENCE_LENGTH:
            links = []
        positions.extend(position for link in links for position in link)
        sizes.append(len(links))
    cure = "Give one line of links for each pair, blank if it has none."
    if len(sizes) < pairs:
        raise DsmtError(
            f"{name} ends after line {len(sizes)}, but there are {pairs} sentence pairs. {cure}"
        )
    for number, line in lines:
        if line.strip():
            raise DsmtError(f"{name}, line {number}: there are only {pairs} sentence pairs. {cure}")
    return Ragged(np.array(positions, np.uint8).view(LINK), offsets_of(sizes))


def _parse(line: str, sources: int, targets: int, place: str) -> Iterator[tuple[int, int]]:
    for text in line.split():
        match = _LINK.fullmatch(text)
        if not match:
            raise DsmtError(f"{place}: {text[:40]!r} is not a link. Write links as in '0-0 1-2'.")
        source, target = int(match[1]), int(match[2])
        if source >= sources or target >= targets:
            raise DsmtError(
                f"{place}: the link {text} is past the end of a pair of {sources} and {targets} "
                "words. Links count from 0, source first, and must fit the text as it is tokenised."
            )
        yield source, target
