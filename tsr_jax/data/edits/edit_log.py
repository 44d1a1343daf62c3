"""The log of a person's edits, in SQLite. Each change is on disk when its method returns."""

import contextlib
import datetime
import json
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tsr_jax import storage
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
EditState = Literal["done", "undone"]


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
            storage.check_version(self.path, version, FORMAT_VERSION)
            for statement in () if version else _TABLES:
                database.execute(statement)

    def get_metadata(self, name: str) -> Any:
        rows = self._execute("SELECT value FROM about WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_metadata(self, name: str, value: object) -> None:
        self._execute("REPLACE INTO about VALUES (?, ?)", name, json.dumps(value))

    def done(self) -> list[LoggedEdit]:
        return self._select("state = 'done' ORDER BY number")

    def last_done(self) -> LoggedEdit | None:
        return next(iter(self._select("state = 'done' ORDER BY number DESC LIMIT 1")), None)

    def first_undone(self) -> LoggedEdit | None:
        return next(iter(self._select("state = 'undone' ORDER BY number LIMIT 1")), None)

    def has(self, state: EditState) -> bool:
        return bool(self._execute("SELECT 1 FROM edits WHERE state = ? LIMIT 1", state))

    def add(self, fields: Mapping[str, object], data: bytes = b"") -> LoggedEdit:
        entry, now = LoggedEdit(uuid.uuid4().hex, fields, data), datetime.datetime.now(datetime.UTC)
        values = entry.id, now.isoformat(timespec="seconds"), json.dumps(fields), data
        with self._transaction() as database:
            database.execute(_SET_VERSION)
            database.execute(_DROP_UNDONE)
            database.execute("INSERT INTO edits VALUES (NULL, ?, ?, 'done', ?, ?)", values)
        return entry

    def drop_undone(self) -> None:
        self._execute(_DROP_UNDONE)

    def set_state(self, entry: LoggedEdit, state: EditState) -> None:
        self._execute("UPDATE edits SET state = ? WHERE id = ?", state, entry.id)

    def _select(self, where: str) -> list[LoggedEdit]:
        rows = self._execute(f"SELECT id, fields, data FROM edits WHERE {where}")
        return [LoggedEdit(id_, json.loads(fields), data) for id_, fields, data in rows]

    def _execute(self, statement: str, *parameters: str) -> list[tuple[Any, ...]]:
        with self._transaction() as database:
            return database.execute(statement, parameters).fetchall()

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
