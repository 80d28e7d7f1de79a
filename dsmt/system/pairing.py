"""Pairing the numbers and codes of a training pair by what they say, which their labels hide.

Equal ones are linked, whatever the aligner thinks. One that only the target has is labelled a
stray, and no unit that holds it can be used: "2 inches" as "5 cm" must not make "7 inches" "7 cm".
"""

from collections.abc import Sequence

import numpy as np

from dsmt.align.links import LINK
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.text.language import Language
from dsmt.text.literals import LABELS, STRAY, find_literals, label_of, pair_up
from dsmt.text.tokens import LITERALS, Kind, Token


def pair_literals(
    pairs: Sequence[tuple[str, str]], sides: tuple[Ragged, Ragged], languages: Sequence[Language]
) -> Ragged:
    """The links between each pair's equal literals. The target's labels are changed to match."""
    (source, target), ids = sides, languages[1].vocabulary.ids
    places = [_label_places(side, language) for side, language in zip(sides, languages)]
    links, lengths = list[tuple[int, int]](), np.zeros(len(pairs), np.int64)
    for row in np.flatnonzero(places[1].lengths).tolist():
        found = [[t for t in find_literals(line) if t.kind in LITERALS] for line in pairs[row]]
        partners, (left, right) = _partners(*found), (side.row(row).tolist() for side in places)
        for number, place in enumerate(right):
            label = STRAY
            if number in partners:
                links.append((left[partners[number]], place))
                label = languages[0].vocabulary.words[source.row(row)[links[-1][0]]]
            target.row(row)[place] = ids[label]
        lengths[row] = len(partners)
    return Ragged(np.array(links, LINK), offsets_of(lengths))


def _partners(source: list[Token], target: list[Token]) -> dict[int, int]:
    """Besides equals, codes that were translated, as ``<file>`` may be, if their labels agree."""
    partners = pair_up(source, target)
    left, right = (
        [n for n, token in enumerate(tokens) if n not in paired and token.kind == Kind.CODE]
        for tokens, paired in ((source, set(partners.values())), (target, set(partners)))
    )
    if [label_of(source[n]) for n in left] == [label_of(target[n]) for n in right]:
        partners.update(zip(right, left))
    return partners


def with_pairings(links: Ragged, pairings: Ragged) -> Ragged:
    """The aligner's `links`, with the `pairings` in the place of any others of the same words."""
    if not len(pairings.values):
        return links
    cells, paired = _cells(links), _cells(pairings)
    clash = np.isin(cells >> 8, paired >> 8) | np.isin(cells & ~0xFF00, paired & ~0xFF00)
    cells = np.sort(np.concatenate([cells[~clash], paired]))
    merged = np.empty(len(cells), LINK)
    merged["source"], merged["target"] = cells >> 8 & 0xFF, cells & 0xFF
    return Ragged(merged, offsets_of(np.bincount(cells >> 16, minlength=links.size)))


def _cells(links: Ragged) -> Array:
    """Each link as one number, of its pair, its source and its target."""
    pairs = np.repeat(np.arange(links.size), links.lengths)
    return pairs << 16 | links.values["source"].astype(np.int64) << 8 | links.values["target"]


def _label_places(text: Ragged, language: Language) -> Ragged:
    """The positions of each line's labels."""
    ids = [language.vocabulary.ids.get(label, -1) for label in LABELS if language.has_labels]
    found = np.flatnonzero(np.isin(text.values, ids))
    places = Ragged(found, np.searchsorted(found, text.offsets))
    return places.with_values(found - np.repeat(text.offsets[:-1], places.lengths))
