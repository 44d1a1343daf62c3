"""A command's SQLite journal: its settings, its finished inputs and the files that it wrote."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tsr_jax import storage
from tsr_jax.errors import TsrError

FORMAT_VERSION = 1
# Names are JSON, which can hold the bytes of a file name that are not text.
_SCHEMA = f"""
BEGIN;
CREATE TABLE run (command TEXT, terms TEXT);
CREATE TABLE inputs (name TEXT PRIMARY KEY, digest TEXT, result TEXT);
CREATE TABLE files (name TEXT, digest TEXT, PRIMARY KEY (name, digest));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Finished(NamedTuple):
    """An input, the digest of all that its result depends on, and a result that JSON can hold."""

    name: str
    digest: str
    result: object


class Record:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def run(self) -> tuple[str, dict[str, str]] | None:
        """The command and its hashed settings."""
        return next(((x, json.loads(y)) for x, y in self._select("* FROM run")), None)

    def input_digests(self) -> dict[str, str]:
        return {json.loads(x): y for x, y in self._select("name, digest FROM inputs")}

    def result(self, name: str) -> object:
        rows = self._select("result FROM inputs WHERE name = ?", name)
        return next((json.loads(x) for (x,) in rows), None)

    def results(self) -> Iterator[tuple[str, object]]:
        for name, result in self._select("name, result FROM inputs ORDER BY rowid"):
            yield json.loads(name), json.loads(result)

    def files(self) -> list[str]:
        return [json.loads(x) for (x,) in self._select("DISTINCT name FROM files")]

    def versions(self, name: str) -> set[str]:
        """The digests of every version of a file that we have written."""
        return {x for (x,) in self._select("digest FROM files WHERE name = ?", name)}

    def restart(self, command: str, settings: Mapping[str, str]) -> None:
        with self._connection as connection:
            for table in ("run", "inputs", "files"):
                connection.execute(f"DELETE FROM {table}")
            connection.execute("INSERT INTO run VALUES (?, ?)", [command, json.dumps(settings)])

    def add(self, files: Mapping[str, str], *inputs: Finished) -> None:
        """Records files and finished inputs in one transaction."""
        with self._connection as connection:
            rows = [(json.dumps(name), digest) for name, digest in files.items()]
            connection.executemany("REPLACE INTO files VALUES (?, ?)", rows)
            done = [(json.dumps(x.name), x.digest, json.dumps(x.result)) for x in inputs]
            connection.executemany("REPLACE INTO inputs VALUES (?, ?, ?)", done)

    def _select(self, what: str, *names: str) -> sqlite3.Cursor:
        return self._connection.execute(f"SELECT {what}", list(map(json.dumps, names)))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Record]:
    """Opens or creates the record. The caller must hold the folder's lock."""
    try:
        with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as connection:
            ((version,),) = connection.execute("PRAGMA user_version")
            storage.check_version(path, version, FORMAT_VERSION)
            if not version:
                connection.executescript(_SCHEMA)
            yield Record(connection)
    except sqlite3.DatabaseError as error:
        raise TsrError(f"{path}: {error}; make room on its disk, or choose a new --out.") from error
