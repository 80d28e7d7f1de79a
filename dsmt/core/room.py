"""Kernels cannot allocate. One that runs out of room says so, and is run again with more."""

from collections.abc import Callable


def with_room[Result](attempt: Callable[[int], Result | None]) -> Result:
    """The first result of ``attempt(scale)``, for the scales 1, 4, 16 and so on."""
    scale = 1
    while (result := attempt(scale)) is None:
        scale *= 4
    return result
