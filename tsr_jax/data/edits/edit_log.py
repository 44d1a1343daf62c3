"""A person's edits, in order, in an SQLite file. Each is on disk when its method returns."""

import contextlib
import datetime
import json
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tsr_jax.errors import TsrError

# Format 1 has the same tables, and is read as it is. Its edits lack some fields.
FORMAT_VERSION = 2
_SET_VERSION = f"PRAGMA user_version = {FORMAT_VERSION}"
FILE_NAME = "corrections.db"
# An edit is done, undone, or dropped: undone and then followed by a new one. None is deleted.
_TABLES = (
    "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT)",
    "CREATE TABLE edits (number INTEGER PRIMARY KEY, id TEXT, time TEXT, state TEXT, "
    "fields TEXT, data BLOB)",
    "CREATE INDEX by_state ON edits (state, number)",
    _SET_VERSION,
)
_DROP_UNDONE = "UPDATE edits SET state = 'dropped' WHERE state = 'undone'"


class LoggedEdit(NamedTuple):
    id: str
    fields: Mapping[str, Any]
    data: bytes


class EditLog:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        folder.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise TsrError(
                    f"{self.path} has format {version}, and this tsr_jax reads up to "
                    f"{FORMAT_VERSION}; upgrade tsr_jax."
                )
            for statement in () if version else _TABLES:
                database.execute(statement)

    def recall(self, name: str) -> Any:
        with self._transaction() as database:
            row = database.execute("SELECT value FROM about WHERE name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def remember(self, name: str, value: Any) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO about VALUES (?, ?)", [name, json.dumps(value)])

    def done(self) -> list[LoggedEdit]:
        with self._transaction() as database:
            query = "SELECT id, fields, data FROM edits WHERE state = 'done' ORDER BY number"
            return [LoggedEdit(x, json.loads(y), z) for x, y, z in database.execute(query)]

    def has(self, state: str) -> bool:
        with self._transaction() as database:
            query = "SELECT 1 FROM edits WHERE state = ? LIMIT 1"
            return bool(database.execute(query, [state]).fetchone())

    def add(self, fields: Mapping[str, Any], data: bytes = b"") -> LoggedEdit:
        entry, now = LoggedEdit(uuid.uuid4().hex, fields, data), datetime.datetime.now(datetime.UTC)
        values = entry.id, now.isoformat(timespec="seconds"), json.dumps(fields), data
        with self._transaction() as database:
            database.execute(_SET_VERSION)
            database.execute(_DROP_UNDONE)
            database.execute("INSERT INTO edits VALUES (NULL, ?, ?, 'done', ?, ?)", values)
        return entry

    def drop_undone(self) -> None:
        with self._transaction() as database:
            database.execute(_DROP_UNDONE)

    def last_done(self) -> LoggedEdit | None:
        return self._one("state = 'done' ORDER BY number DESC")

    def first_undone(self) -> LoggedEdit | None:
        return self._one("state = 'undone' ORDER BY number")

    def mark(self, entry: LoggedEdit, state: str) -> None:
        with self._transaction() as database:
            database.execute("UPDATE edits SET state = ? WHERE id = ?", [state, entry.id])

    def _one(self, which: str) -> LoggedEdit | None:
        with self._transaction() as database:
            query = f"SELECT id, fields, data FROM edits WHERE {which} LIMIT 1"
            row = database.execute(query).fetchone()
        return LoggedEdit(row[0], json.loads(row[1]), row[2]) if row else None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self.path)) as database, database:
                # The default leaves the journal's removal, which is the commit, unsynced.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise TsrError(
                f"{self.path}: {error}; check the disk, or restore the file from a copy."
            ) from error


def existing_log(folder: Path) -> EditLog | None:
    return EditLog(folder) if (folder / FILE_NAME).exists() else None
