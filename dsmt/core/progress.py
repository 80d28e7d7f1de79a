"""Messages and progress bars, both on standard error and both silenced by the ``dsmt`` logger."""

import logging
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("dsmt")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`. On a terminal, show a progress bar once they have taken a second."""
    from tqdm.auto import tqdm

    return tqdm(items, label, total, leave=False, delay=1.0, disable=None)
