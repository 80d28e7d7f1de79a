"""Which source words a hypothesis has translated.

Coverage is the first untranslated position, the *gap*, and a bit mask relative to it. The
distortion limit keeps all covered words beyond the gap within one machine word, so sentences may
have any length.
"""

from dsmt.btu.table import JUMP_LEFT, JUMP_RIGHT, MONOTONE, SWAP
from dsmt.core.compile import inline
from dsmt.core.machine import trailing_zeros
from dsmt.core.ragged import Record


@inline
def bits(first: int, stop: int) -> int:
    return (1 << stop) - (1 << first)


@inline
def is_covered(node: Record, position: int) -> bool:
    offset = position - node.gap
    return offset < 0 or (offset < 63 and node.mask >> offset & 1 == 1)


@inline
def cover(node: Record, start: int, stop: int) -> tuple[int, int]:
    """The gap and mask after translating ``[start, stop)`` as well."""
    mask = node.mask | bits(start - node.gap, stop - node.gap)
    closed = trailing_zeros(~mask)
    return node.gap + closed, mask >> closed


@inline
def orientation_of(hierarchical: bool, node: Record, previous: Record, option: Record) -> int:
    """How `option` lies to the `previous` one, or to the block that it ends.

    Galley and Manning's (2008) block is approximated by the covered words (Cherry et al. 2012).
    """
    if option.start >= previous.stop:
        between = bits(max(previous.stop - node.gap, 0), option.start - node.gap)
        touches = node.mask & between == between if hierarchical else option.start == previous.stop
        return MONOTONE if touches else JUMP_RIGHT
    between = bits(option.stop - node.gap, previous.stop - node.gap)
    touches = node.mask & between == between if hierarchical else option.stop == previous.start
    return SWAP if touches else JUMP_LEFT
