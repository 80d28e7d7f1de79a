"""A binary max-heap of (priority, item) in a preallocated array. The caller keeps its size."""

import numpy as np

from dsmt.core.compile import inline
from dsmt.core.ragged import Array

HEAP = np.dtype([("priority", np.float64), ("item", np.int64)])


@inline
def push(heap: Array, size: int, priority: float, item: int) -> int:
    """Add an item and return the new size."""
    hole = size
    while hole > 0:
        parent = (hole - 1) >> 1
        if heap[parent].priority >= priority:
            break
        _put(heap, hole, heap[parent].priority, heap[parent].item)
        hole = parent
    _put(heap, hole, priority, item)
    return size + 1


@inline
def pop(heap: Array, size: int) -> int:
    """Remove ``heap[0]``, the best item, and return the new size."""
    size -= 1
    priority, item = heap[size].priority, heap[size].item
    hole, child = 0, 1
    while child < size:
        # heap[size] is still in bounds, and holds the item being placed: choosing it ends the loop.
        child += heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= priority:
            break
        _put(heap, hole, heap[child].priority, heap[child].item)
        hole, child = child, 2 * child + 1
    _put(heap, hole, priority, item)
    return size


@inline
def _put(heap: Array, slot: int, priority: float, item: int) -> None:
    heap[slot].priority = priority
    heap[slot].item = item
