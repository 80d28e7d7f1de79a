"""The journal of a model's corrections: an SQLite database in its folder.

Its table of corrections is the only record that cannot be made again. Beside it stand the changes
that the latest ones made to the model, which spare an opening the work of learning them again.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from dsmt.core.errors import DsmtError

JOURNAL = "corrections.sqlite"
_PATIENCE = 60.0  # seconds to wait for another process
_TABLES = (
    "corrections (id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT, source TEXT, target TEXT, "
    "tag INTEGER)",
    "changes (id INTEGER PRIMARY KEY, model TEXT, data BLOB)",
)


class Correction(NamedTuple):
    id: int  # numbered from 1, and never used again
    time: str  # in UTC, as ISO 8601
    source: str
    target: str


class Journal:
    """One transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def tag(self, number: int) -> int | None:
        """A random number that stands for the corrections up to one, if there is that one.

        Ids would not do: a journal that is begun again, or restored from a copy, repeats them.
        """
        return self._run("SELECT max(tag) FROM corrections WHERE id = ?", [number]).fetchone()[0]

    @property
    def size(self) -> int:
        return int(self._run("SELECT count(*) FROM corrections").fetchone()[0])

    def corrections(self, after: int = 0) -> list[Correction]:
        query = "SELECT id, time, source, target FROM corrections WHERE id > ? ORDER BY id"
        return list(map(Correction._make, self._run(query, [after])))

    def first_after(self, number: int) -> int | None:
        return self._run("SELECT min(id) FROM corrections WHERE id > ?", [number]).fetchone()[0]

    def changes(self, after: int, checksum: str) -> dict[int, bytes]:
        """Those that were made to the model with a `checksum`."""
        query = "SELECT id, data FROM changes WHERE id > ? AND model = ?"
        return dict(self._run(query, [after, checksum]))

    def add(self, source: str, target: str) -> Correction:
        row = datetime.now(UTC).isoformat(timespec="seconds"), source, target
        number = self._run(
            "INSERT INTO corrections VALUES (NULL, ?, ?, ?, random())", row
        ).lastrowid
        return Correction(number or 0, *row)

    def add_change(self, number: int, checksum: str, data: bytes) -> None:
        self._run("REPLACE INTO changes VALUES (?, ?, ?)", [number, checksum, data])

    def drop_changes(self, last: int) -> None:
        self._run("DELETE FROM changes WHERE id <= ?", [last])

    def withdraw(self, numbers: Iterable[int]) -> None:
        """Every later change was made on top of these corrections, so none is of use now."""
        for number in numbers:
            self._run("DELETE FROM corrections WHERE id = ?", [number])
        self._run("DELETE FROM changes")
        self._run("UPDATE corrections SET tag = random()")


@contextmanager
def open_journal(
    folder: Path, lock: Literal["DEFERRED", "IMMEDIATE", "EXCLUSIVE"] = "DEFERRED"
) -> Iterator[Journal]:
    """To read; to write while others read; or to write alone. A write is on disk at the end."""
    path = folder / JOURNAL
    try:
        is_absent = lock == "DEFERRED" and not path.exists()
        with closing(
            sqlite3.connect(":memory:" if is_absent else path, timeout=_PATIENCE)
        ) as database:
            database.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            with database:
                database.execute(f"BEGIN {lock}")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for table in _TABLES:  # a reader's vanish with it
                        database.execute(f"CREATE {'TEMP' * (lock == 'DEFERRED')} TABLE {table}")
                yield Journal(database)
    except sqlite3.Error as error:
        raise DsmtError(f"Cannot use the corrections in {path}: {error}.") from None


def read_corrections(folder: Path) -> list[Correction]:
    with open_journal(folder) as journal:
        return journal.corrections()


def latest_pairs(corrections: Iterable[Correction]) -> list[tuple[str, str]]:
    """Each source with its latest correction, in the order of those."""
    latest = {each.source: each for each in corrections}
    return [(each.source, each.target) for each in sorted(latest.values())]
