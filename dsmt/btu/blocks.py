"""Blocks of one source word and any number of target words (Ittycheriah and Roukos 2007).

Unlike phrase pairs, blocks segment a sentence pair in only one way, so the derivation follows from
the word alignment. A target word belongs to the first source word that it is linked to, and a
source word keeps its first contiguous run of target words. Any other target word joins the next
block. A source word left with no target words is an empty block, translated after its left
neighbour.
"""

import numpy as np

from dsmt.btu.extraction import BOX, PhraseExtractor
from dsmt.btu.instances import Bitext
from dsmt.btu.settings import TableSettings
from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged


class BlockExtractor(PhraseExtractor):
    """The `Extractor` of blocks."""

    def __init__(self, bitext: Bitext, settings: TableSettings) -> None:
        super().__init__(bitext, settings)
        self._longest = settings.max_length

    def instances(self, pairs: range) -> Array:
        boxes = cut_blocks(*self.bitext[:3], np.arange(pairs.start, pairs.stop))
        boxes = boxes[boxes["target_stop"] - boxes["target_start"] <= self._longest]
        found, (sources, targets, links) = np.zeros(len(boxes), self.instance), self.spell(boxes)
        found["origin"], found["fold"] = boxes, self.bitext.folds[boxes["pair"]]
        found["source"], found["target"] = fingerprints(sources), fingerprints(targets)
        found["alignment"] = fingerprints(
            links.with_values(links.values["target"].astype(np.int32))
        )
        return found


def cut_blocks(source: Ragged, target: Ragged, links: Ragged, pairs: Array) -> Array:
    """A `BOX` for each source word of the `pairs` that have links, in the order of translation."""
    pairs = pairs[links.offsets[pairs + 1] > links.offsets[pairs]]
    source, target, links = source.take(pairs), target.take(pairs), links.take(pairs)
    heads, stops = _runs(source, target, links)
    words, owners = np.arange(len(source.values)), np.repeat(np.arange(len(pairs)), source.lengths)
    # An empty block is placed at the end of its left neighbour's, or at the sentence's start.
    stop, placed = target.offsets[owners], words == source.offsets[owners]
    stop[heads], placed[heads] = stops, True
    stop = stop[np.maximum.accumulate(words * placed)]
    start = stop.copy()
    start[heads] = np.append(0, stops)[:-1]

    boxes = np.empty(len(words), BOX)
    boxes["pair"], boxes["source_start"] = pairs[owners], words - source.offsets[owners]
    boxes["source_stop"] = boxes["source_start"] + 1
    boxes["target_start"], boxes["target_stop"] = np.stack([start, stop]) - target.offsets[owners]
    return boxes[np.lexsort((start, stop, owners))]


def _runs(source: Ragged, target: Ragged, links: Ragged) -> tuple[Array, Array]:
    """The source word of each non-empty block, and the end of its target words.

    Positions are offsets into the whole corpus, and blocks come in target order.
    """
    owners = np.repeat(np.arange(links.size), links.lengths)
    linked, firsts = np.unique(target.offsets[owners] + links.values["target"], return_index=True)
    owners = owners[firsts]
    heads = source.offsets[owners] + links.values["source"][firsts]
    ends = np.flatnonzero(np.diff(heads, append=-1))
    ends = np.sort(ends[np.unique(heads[ends], return_index=True)[1]])
    is_last = np.diff(owners[ends], append=-1) != 0
    return heads[ends], np.where(is_last, target.offsets[owners[ends] + 1], linked[ends] + 1)
