"""Instances sorted once, so that the counts of any choice of folds can be read off in one pass.

The top bits of the source fingerprint split the instances into partitions small enough to process
one at a time. Each partition is sorted by source side, then target side, then word alignment.
"""

from pathlib import Path

import numpy as np

from dsmt.btu.instances import Extractor
from dsmt.btu.spool import Spool
from dsmt.core.compile import routine
from dsmt.core.hashing import index_of, lookup
from dsmt.core.machine import prefetch
from dsmt.core.parallel import chunks, parallel_map
from dsmt.core.progress import progress
from dsmt.core.ragged import Array, offsets_of, stable_order

AHEAD = 16  # how many iterations ahead a loop prefetches memory
_WORDS_PER_PARTITION = 25_000  # of the source text, until there are `2 ** _MOST_BITS` partitions
_MOST_BITS = 7  # each partition may keep a file open
_PAIRS_PER_BATCH = 1000


class Partitions:
    def __init__(self, extractor: Extractor, jobs: int, scratch: Path | None) -> None:
        words = len(extractor.bitext.source.values)
        self._bits = min(max((words // _WORDS_PER_PARTITION).bit_length(), 1), _MOST_BITS)
        like = np.empty(0, extractor.instance)
        self.spools = [Spool(like, scratch) for _ in range(1 << self._bits)]
        self._fill(extractor, jobs)
        shared = self._shared_targets()
        self.shared_targets = len(shared)  # most targets occur once, and need no totals
        index = index_of(shared)
        sorting = parallel_map(lambda spool: _sort(spool.array(), index), self.spools, jobs)
        list(progress(sorting, "Sorting units", len(self.spools)))

    def split(self, keys: Array) -> list[Array]:
        """Source fingerprints by partition. Sorts `keys` in place."""
        keys.sort()
        half = len(self.spools) // 2
        return np.split(keys, np.searchsorted(keys, np.arange(1 - half, half) << 64 - self._bits))

    def _fill(self, extractor: Extractor, jobs: int) -> None:
        def pieces_of(pairs: range) -> list[Array]:
            found = extractor.instances(pairs)
            home = ((found["source"] >> 64 - self._bits) + len(self.spools) // 2).astype(np.uint8)
            ends = offsets_of(np.bincount(home, minlength=len(self.spools)))[1:-1]
            return np.split(found.take(np.argsort(home, kind="stable")), ends)

        batches = chunks(extractor.bitext.source.size, _PAIRS_PER_BATCH)
        for pieces in progress(parallel_map(pieces_of, batches, jobs), "Extracting", len(batches)):
            for spool, piece in zip(self.spools, pieces):
                spool.append(piece)

    def _shared_targets(self) -> Array:
        offsets = offsets_of([spool.size for spool in self.spools])
        targets = np.empty(offsets[-1], np.int64)
        for spool, start, stop in zip(self.spools, offsets, offsets[1:]):
            targets[start:stop] = spool.array()["target"]
        targets.sort()
        repeats = targets[1:] == targets[:-1]
        repeats[1:] &= ~repeats[:-1]
        return targets[1:][repeats]


def _sort(instances: Array, shared_targets: Array) -> None:
    # Fingerprints are so sparse that adding a 16-bit number does not interleave two of them.
    order = np.argsort(instances["target"] + instances["alignment"])
    sources = np.unique(instances["source"][order], return_inverse=True)[1]
    ordered = instances.take(order[stable_order(sources)])
    _number_targets(ordered, shared_targets)
    instances.view(np.uint8)[:] = ordered.view(np.uint8)  # records copy slowly, bytes fast


@routine
def _number_targets(instances: Array, index: Array) -> None:
    for position in range(len(instances)):
        coming = instances[min(position + AHEAD, len(instances) - 1)]
        prefetch(index, coming.target & (len(index) - 1))
        instances[position].target = lookup(index, instances[position].target, -1 - position)
