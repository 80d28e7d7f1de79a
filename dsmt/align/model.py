"""A pair of alignment models, and EM by agreement (Liang, Taskar and Klein 2006).

There is one model for each direction. For both, a link's expected count is the product of their two
posteriors, so a link counts only if both find it likely. That removes most of the errors that each
makes alone, and leaves so few links that counting them is cheap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsmt.align.batches import Batch, Cells, agreed_links
from dsmt.align.hmm import Jumps, hmm_posteriors, no_jump_counts
from dsmt.align.ibm1 import ibm1_posteriors
from dsmt.align.lexicon import Lexicon, LinkCounts, refine
from dsmt.core.parallel import parallel_map
from dsmt.core.ragged import Array


class AlignerView(NamedTuple):
    """A mapping of words, such as to their stems. Each pair of arrays is (source, target)."""

    ids: tuple[Array, Array]  # int32: what each word is seen as
    frequencies: tuple[Array, Array]  # of those ids
    smoothing: float  # the pseudo-count, in links, of the coarser views before this one

    @classmethod
    def of_words(cls, frequencies: tuple[Array, Array], smoothing: float) -> AlignerView:
        source, target = (np.arange(len(side), dtype=np.int32) for side in frequencies)
        return cls((source, target), frequencies, smoothing)


class AlignmentModel(NamedTuple):
    """IBM Model 1 in both directions or, once it has jumps, HMMs."""

    lexicons: Sequence[tuple[AlignerView, Lexicon]]  # from coarse to fine
    empty: tuple[Array, Array]  # float32: the empty word's lift for each source and target word
    jumps: tuple[Jumps, Jumps] | None = None  # over the source, and over the target


def posteriors(model: AlignmentModel, batch: Batch) -> tuple[Cells, Array]:
    """The probability of each link in each direction, and each direction's expected jumps."""
    cells = batch.cells()
    for view, lexicon in model.lexicons:
        refine(cells, batch.seen_as(*view.ids), lexicon, view.smoothing)
    empty = batch.seen_as(*model.empty)
    jump_counts = no_jump_counts()
    directions = (
        (cells.forward, empty.target, batch.source),
        (cells.backward, empty.source, batch.target),
    )
    for side, direction in enumerate(directions):
        if model.jumps is None:
            ibm1_posteriors(*direction)
        else:
            hmm_posteriors(*direction, model.jumps[side], jump_counts[side])
    return cells, jump_counts


def e_step(
    model: AlignmentModel,
    corpus: list[Batch],
    views: list[AlignerView],
    agreement: float,
    jobs: int,
) -> tuple[list[LinkCounts], Array]:
    """The E-step: the corpus's links as each of the `views` sees them, and its jumps."""

    def count_batch(batch: Batch) -> tuple[list[tuple[Array, Array, Array]], Array]:
        cells, jumps = posteriors(model, batch)
        sources, targets, counts = agreed_links(batch, cells, agreement)
        return [(view.ids[0][sources], view.ids[1][targets], counts) for view in views], jumps

    link_counts = [LinkCounts(*view.frequencies) for view in views]
    jump_counts = no_jump_counts()
    for links_by_view, jumps in parallel_map(count_batch, corpus, jobs):
        for counts, links in zip(link_counts, links_by_view):
            counts.add(*links)
        jump_counts += jumps
    return link_counts, jump_counts
