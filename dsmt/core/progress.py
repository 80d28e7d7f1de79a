"""Messages and progress bars, both on standard error and both silenced by the ``dsmt`` logger."""

import logging
from collections.abc import Iterable
from functools import cache
from threading import RLock

lazy from tqdm.auto import tqdm

log = logging.getLogger("dsmt")


def progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`. On a terminal, show a progress bar once they have taken a second."""
    return _bar()(items, label, total, leave=False, delay=1.0, disable=None)


@cache
def _bar() -> type[tqdm]:
    """tqdm's own lock is a semaphore of the system, which an interrupted command would leak."""

    class Bar(tqdm): ...

    Bar.set_lock(RLock())
    return Bar
