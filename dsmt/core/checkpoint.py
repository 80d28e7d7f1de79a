"""Checkpoints: the state of a long loop, saved periodically so that a stopped run can resume."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from dsmt.core.store import UNREADABLE, load, save, unwritable

INTERVAL = 30.0  # the fewest seconds between two saves
_MOST_OVERHEAD = 0.03


class Checkpoint[State]:
    """Each save is a new numbered folder. The previous one is deleted only once it is complete."""

    def __init__(self, folder: Path, kind: type[State]) -> None:
        self.folder, self.kind = folder, kind
        self._due = time.monotonic() + INTERVAL

    def latest(self) -> State | None:
        try:
            return load(self.kind, self.folder / str(max(self._numbers())), "state")
        except UNREADABLE:  # there is none
            return None

    def offer(self, state: Callable[[], State]) -> None:
        """Save the state, if enough time has passed since the last save."""
        began = time.monotonic()
        if began < self._due:
            return
        old, draft = self._numbers(), self.folder / "draft"
        try:
            draft.mkdir(parents=True, exist_ok=True)
            save(state(), draft, "state")
            draft.rename(self.folder / str(max(old, default=0) + 1))
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise unwritable(self.folder.parent, error) from None
        for number in old:
            shutil.rmtree(self.folder / str(number), ignore_errors=True)
        now = time.monotonic()
        self._due = now + max(INTERVAL, (now - began) / _MOST_OVERHEAD)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _numbers(self) -> list[int]:
        return [int(path.name) for path in self.folder.glob("[0-9]*")]
