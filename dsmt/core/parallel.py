"""Threads whose results do not depend on how many there are.

Work is cut into chunks of a fixed size and results come back in order, so a sum over them is the
same for any number of jobs. Kernels release the GIL, so threads use every core.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Queue
from threading import Thread
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def all_cores() -> int:
    """How many this process may use, within a container's quota too."""
    from joblib import cpu_count

    return int(cpu_count())


def parallel_map(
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


def streaming_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int, ahead: int = 16
) -> Iterator[Result]:
    """Like `parallel_map`, but yields each result without waiting for the next item to arrive."""
    if jobs == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: Queue[Future[Result] | Exception | None] = Queue(ahead * jobs)

    def feed() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    Thread(target=feed, daemon=True).start()
    try:
        while (future := pending.get()) is not None:
            if isinstance(future, Exception):
                raise future
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
        while not pending.empty():  # unblock the feeder, which then finds the pool shut down
            pending.get()


def chunks(count: int, size: int) -> list[range]:
    """`range(count)` in consecutive pieces of `size`."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def random_stream(seed: int, stage: str, *item: int) -> np.random.Generator:
    """Random numbers that depend on the seed, the stage and the item, and on nothing else."""
    return np.random.default_rng([seed, zlib.crc32(stage.encode()), *item])
