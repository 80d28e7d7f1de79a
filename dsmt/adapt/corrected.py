"""A model folder with its corrections: opening it, learning, and withdrawing.

The journal holds every correction, and the changes that the latest ones made. Every so often those
are merged into a *snapshot* of the overlay, which is mapped like a model. A snapshot, like the
overlay in memory, bears a *stamp* that names the model and the corrections that it holds. One whose
stamp the journal does not confirm is dropped, and the corrections are learnt again.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from numbers import Integral
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from dsmt.adapt.adapted import Adapted
from dsmt.adapt.overlay import Overlay
from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH
from dsmt.core.locks import SharedLock
from dsmt.core.progress import log, progress
from dsmt.model.directory import load_checked, save_checked
from dsmt.model.journal import JOURNAL, Correction, Journal, open_journal
from dsmt.model.model import Model
from dsmt.model.scorers import trees_needed
from dsmt.text.tokens import visible
lazy from dsmt.adapt.student import Lesson, Student  # needed only to learn

SNAPSHOT = "learnt"
_MOST_CHANGES = 200  # that are left for an opening to apply
_PATIENCE = 0.1  # seconds that a change waits for readers, before it is made to a copy instead


class _Line:
    """The versions of a model that follow from one start. Each alters the arrays of the last."""

    def __init__(self, model: Model) -> None:
        self.model, self.stamp, self.lock, self.unsaved = model, "", SharedLock(), 0
        self._student: Student | None = None

    @property
    def last(self) -> int:
        return self.model.overlay.last if isinstance(self.model, Adapted) else 0

    def writable(self, is_learning: bool = True) -> Adapted:
        """Translations that were made before it began to learn still read the old weights."""
        if not isinstance(self.model, Adapted):
            adapted = Adapted.of(self.model, Overlay.empty(self.model))
            return adapted.with_own_weights(is_learning)
        if is_learning and not self.model.is_learning:
            return self.model.with_own_weights(is_learning)
        return self.model

    def study(self, model: Adapted, correction: Correction) -> tuple[Overlay, Lesson]:
        self._student = self._student or Student(model)
        return self._student.study(model, correction)

    def apply(self, model: Adapted, changes: Sequence[Overlay]) -> None:
        with self.lock.writing(_PATIENCE) as is_alone:
            self.model = (model if is_alone else model.detached()).with_changes(changes)
        self.unsaved += len(changes)


class _Backlog(NamedTuple):
    """What takes a model to the end of its journal."""

    line: _Line  # where to go on from
    corrections: list[Correction]
    changes: dict[int, bytes]  # that some of those have made, by their ids
    stamp: str  # at the end


class CorrectedModel:
    """Threads may share it, and processes its `folder`. Without one, it cannot learn."""

    def __init__(self, base: Model, folder: Path | None) -> None:
        self.base, self.folder = base, folder
        self._line, self._writer = _Line(base), RLock()
        self._seen: tuple[int, int] | None = None  # the journal's time and size when it was read
        self.refresh()
        if self._line.unsaved >= _MOST_CHANGES:  # as after an interrupted `dsmt learn`
            log.info("%s will be slow to open until dsmt learn has run to its end.", folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return CorrectedModel, (self._line.model, None)

    @contextmanager
    def reading(self) -> Iterator[Model]:
        """The latest version, which no correction changes until the block ends."""
        line = self._line
        with line.lock.reading():
            yield line.model

    def refresh(self) -> None:
        """Take up what other processes have learnt or withdrawn, unless the folder is gone."""
        if not self.folder or self._state() == self._seen or not self.folder.is_dir():
            return
        if self._writer.acquire(blocking=False):
            try:  # a thread that is writing takes it up itself
                self._catch_up(self.folder)
            finally:
                self._writer.release()

    def learn(self, source: str, target: str) -> Lesson:
        folder = self._checked_folder([(source, target)])
        with self._writer:
            self.refresh()
            with open_journal(folder, "IMMEDIATE") as journal:
                self._adopt(self._read(folder, journal))
                line = self._line
                model, correction = line.writable(), journal.add(source, target)
                change, lesson = line.study(model, correction)
                journal.add_change(correction.id, self.base.checksum, change.to_bytes())
                stamp = self._stamp(journal, correction.id)
            line.apply(model, [change])
            line.stamp = stamp
            if line.unsaved >= _MOST_CHANGES:
                self._save(folder)
        return lesson

    def learn_all(self, pairs: Sequence[tuple[str, str]]) -> list[Correction]:
        """All the pairs are stored at once, and then learnt."""
        folder = self._checked_folder(pairs)
        with self._writer:
            for pair in pairs[:1]:  # a fault, such as a missing plug-in, should store nothing
                self._line.study(self._line.writable(), Correction(0, "", *pair))
            with open_journal(folder, "IMMEDIATE") as journal:
                added = [journal.add(*pair) for pair in pairs]
            self._catch_up(folder)
            self._save(folder)
        return added

    def withdraw(self, numbers: Iterable[int]) -> None:
        """The other corrections are learnt again, so that no trace of these is left."""
        folder = self._checked_folder([])
        with self._writer:
            withdraw_from(folder, numbers)
            self._catch_up(folder)
            self._save(folder)

    def _checked_folder(self, pairs: Sequence[tuple[str, str]]) -> Path:
        if reason := why_it_cannot_learn(self.base):
            raise DsmtError(f"This model cannot learn from corrections: {reason}.")
        if not self.folder:
            raise DsmtError("A model keeps its corrections in its folder. Open it from there.")
        for number, pair in enumerate(pairs, 1):
            for side, text in zip(("source", "target"), pair):
                if fault := _fault_of(text):
                    place = f" of pair {number}" if len(pairs) > 1 else ""
                    raise DsmtError(f"The {side}{place} {fault}, so nothing was learnt.")
        return self.folder

    def _state(self) -> tuple[int, int] | None:
        assert self.folder
        try:
            status = (self.folder / JOURNAL).stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size

    def _catch_up(self, folder: Path) -> None:
        with open_journal(folder) as journal:
            state, backlog = self._state(), self._read(folder, journal)
        self._adopt(backlog)
        self._seen = state

    def _stamp(self, journal: Journal, last: int) -> str:
        return f"{self.base.checksum} {last} {journal.tag(last)}"

    def _read(self, folder: Path, journal: Journal) -> _Backlog:
        line = self._line
        if line.stamp != self._stamp(journal, line.last):
            line = _Line(self.base)
        changes = journal.changes(line.last, self.base.checksum)
        if (first := journal.first_after(line.last)) and first not in changes:
            overlay = self._snapshot(folder, journal)
            if overlay and overlay.last > line.last:
                line = _Line(Adapted.of(self.base, overlay))
        waiting = journal.corrections(line.last)
        stamp = self._stamp(journal, waiting[-1].id if waiting else line.last)
        return _Backlog(line, waiting, changes, stamp)

    def _snapshot(self, folder: Path, journal: Journal) -> Overlay | None:
        try:
            overlay, content = load_checked(Overlay, folder / SNAPSHOT)
        except DsmtError:
            return None
        return overlay if content.get("stamp") == self._stamp(journal, overlay.last) else None

    def _adopt(self, backlog: _Backlog) -> None:
        """A new line takes the place of the old only once it has caught up."""
        line, waiting, changes, stamp = backlog
        is_in_use = line is self._line
        if made := list(takewhile(lambda each: each.id in changes, waiting)):
            model = line.writable(is_in_use)
            line.apply(model, [model.overlay.change_from(changes[each.id]) for each in made])
        if rest := waiting[len(made) :]:
            self._checked_folder([])
            for correction in progress(rest, "Learning corrections"):
                model = line.writable(is_in_use)
                line.apply(model, [line.study(model, correction)[0]])
            line.unsaved = _MOST_CHANGES  # or every opening would have to learn them
        line.stamp, self._line = stamp, line

    def _save(self, folder: Path) -> None:
        """Failing to write a snapshot loses nothing but time."""
        line = self._line
        try:
            with open_journal(folder, "EXCLUSIVE") as journal:
                is_current = line.stamp == self._stamp(journal, line.last)
                if is_current and line.unsaved and isinstance(line.model, Adapted):
                    save_checked(line.model.overlay, {"stamp": line.stamp}, folder / SNAPSHOT)
                    journal.drop_changes(line.last)
        except DsmtError as error:
            log.warning("The corrections are stored, but the model may be slow to open. %s", error)
        line.unsaved = 0


def why_it_cannot_learn(model: Model) -> str | None:
    if not model.parts.bitext.source.size:
        return "it was imported, so it has no training text to align them by"
    if trees_needed(model.recipe):
        return "it reads dependency trees, which corrections are stored without"
    if model.recipe.family.fit:
        return "its weights are fitted in one batch. Use dsmt train --from"
    return None


def withdraw_from(folder: Path, numbers: Iterable[int]) -> None:
    with open_journal(folder, "EXCLUSIVE") as journal:
        wanted, known = list(numbers), {each.id for each in journal.corrections()}
        if wrong := [
            each for each in wanted if not isinstance(each, Integral) or each not in known
        ]:
            raise DsmtError(f"There is no correction {wrong[0]!r}, so none was withdrawn.")
        if wanted:
            journal.withdraw(wanted)
            shutil.rmtree(folder / SNAPSHOT, ignore_errors=True)


def _fault_of(text: str) -> str | None:
    if not isinstance(text, str):
        return f"is a {type(text).__name__}, not a string"
    if len(text) > MAX_LINE_LENGTH:
        return f"is longer than {MAX_LINE_LENGTH:,} characters"
    if text != text.encode(errors="ignore").decode():
        return "is not valid Unicode"
    return None if visible(text).strip() else "is blank"
