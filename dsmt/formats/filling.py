"""What a document format asks of a translator."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol


class Filling(Protocol):
    """The translation of one text of a document."""

    @property
    def text(self) -> str: ...

    @property
    def from_memory(self) -> bool: ...


# Gives the translations of all of a document's texts, in order.
Translate = Callable[[Sequence[str]], Iterable[Filling]]
