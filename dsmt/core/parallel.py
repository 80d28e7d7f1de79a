"""Threads whose results do not depend on how many there are.

Work is cut into chunks of a fixed size and results come back in order, so a sum over them is the
same for any number of jobs. Kernels release the GIL, so threads use every core.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from queue import Queue
from threading import Event, Thread
from typing import Any, cast

import numpy as np
lazy from joblib import cpu_count

from dsmt.core.errors import DsmtError


def all_cores() -> int:
    """How many this process may use, within a container's quota too."""
    return int(cpu_count())


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int, ahead: int = 4
) -> Iterator[Result]:
    """Like `map`, on `jobs` threads, each working at most `ahead` items ahead of the consumer."""
    if jobs == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= ahead * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_batches[Item, Result](
    function: Callable[[Sequence[Item]], Iterable[Result]],
    items: Sequence[Item],
    jobs: int,
    size: int = 32,
) -> Iterator[Result]:
    """`parallel_map`, for a `function` of `size` items at a time."""
    batches = (items[part.start : part.stop] for part in chunks(len(items), size))
    return chain.from_iterable(parallel_map(lambda batch: list(function(batch)), batches, jobs))


def streaming_batches[Item, Result](
    function: Callable[[list[Item]], Iterable[Result]], items: Iterable[Item], jobs: int, size: int
) -> Iterator[Result]:
    """Map a `function` of up to `size` items at a time, in order, on `jobs` threads.

    A batch takes only the items that have arrived, so no result waits for a later item. Another
    thread reads the `items`, unless `jobs` and `size` are both 1.
    """
    if jobs == size == 1:
        yield from _singly(function, items)
        return
    function = partial(_up_to_an_error, function)
    arrived: Queue[tuple[Item] | BaseException | None] = Queue(4 * jobs * size)
    pool, pending, stop = ThreadPoolExecutor(jobs), deque[Future[Iterable[Result]]](), Event()
    Thread(target=_feed, args=(items, arrived, stop), daemon=True).start()
    try:
        latest: tuple[Item] | BaseException | None = cast(Any, ())
        while isinstance(latest, tuple):
            batch: list[Item] = []
            while isinstance(latest, tuple) and len(batch) < size:
                if arrived.empty() and (batch or pending):
                    break
                latest = arrived.get()
                batch += latest if isinstance(latest, tuple) else ()
            if batch and jobs == 1:
                yield from function(batch)
            elif batch:
                pending.append(pool.submit(function, batch))
            if pending and (not batch or len(pending) > 2 * jobs):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
        if latest:
            raise latest
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        while not arrived.empty():  # the feeder may be waiting for room
            arrived.get()


def _singly[Item, Result](
    function: Callable[[list[Item]], Iterable[Result]], items: Iterable[Item]
) -> Iterator[Result]:
    return chain.from_iterable(function([item]) for item in items)


def _up_to_an_error[Item, Result](
    function: Callable[[list[Item]], Iterable[Result]], batch: list[Item]
) -> Iterable[Result]:
    """A batch that fails is repeated item by item, so that the results before the fault count."""
    try:
        return function(batch)
    except DsmtError:
        return _singly(function, batch)


def _feed(items: Iterable[Any], arrived: Queue[Any], stop: Event) -> None:
    """Put each item in the queue as a tuple, and then None or else the error that ended them."""
    try:
        for item in items:
            arrived.put((item,))
            if stop.is_set():
                return
        arrived.put(None)
    except BaseException as error:
        arrived.put(error)


def chunks(count: int, size: int) -> list[range]:
    """`range(count)` in consecutive pieces of `size`."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def random_stream(seed: int, stage: str, *item: int) -> np.random.Generator:
    """Random numbers that depend on the seed, the stage and the item, and on nothing else."""
    return np.random.default_rng([seed, zlib.crc32(stage.encode()), *item])
