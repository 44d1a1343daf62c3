"""A command's `--out`. It writes into `Output.staging`, from where whole files move into place."""

import contextlib
import functools
import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.outputs import locks, record
from tsr_jax.outputs.record import Finished, Record

UNFINISHED = "UNFINISHED.txt"
# Tables that cover all finished inputs are rewritten in at most this share of the time.
_SUMMARY_TIME_SHARE = 0.1
_log = logging.getLogger(__name__)

# For each input's name, a digest of all that its result depends on. An empty one matches nothing.
Inputs = Mapping[str, Callable[[], str]]


def file_digest(path: Path) -> str:
    """A file's SHA-256, or "" for a pipe or a file that cannot be read."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


class Output:
    """A folder that one command holds. `claim` makes it."""

    def __init__(
        self, folder: Path, staging: Path, done: Record, command: str, inputs: Inputs
    ) -> None:
        self.folder, self.staging = folder, staging
        self._record, self._command, self._inputs = done, command, inputs
        self._digest = functools.cache(lambda name: inputs[name]() if name in inputs else "")
        self._summary_due = 0.0

    def result(self, name: str) -> Any:
        """A finished input's result, or None. Call it before the work, as it hashes the input."""
        self._digest(name)
        return self._record.result(name)

    def results(self) -> Iterator[tuple[str, Any]]:
        """Each finished input's name and result, in the order of finishing."""
        return self._record.results()

    def finish(self, name: str, result: object) -> None:
        """Commits what is staged as an input's files, with a result that JSON can hold."""
        if not (self.folder / UNFINISHED).exists():
            storage.write_text(
                self.folder / UNFINISHED,
                f"`tsr {self._command}` has not finished, so these files cover only some of its "
                "inputs.\nIf it has stopped, run the same command again to resume.\n",
            )
        self.commit(Finished(name, self._digest(name), result))

    def summarise(self, write: Callable[[], None], *, now: bool = False) -> None:
        """Commits the files that `write` stages, throttled to a share of the running time."""
        if (start := time.monotonic()) >= self._summary_due or now:
            write()
            self.commit()
            self._summary_due = start + (time.monotonic() - start) / _SUMMARY_TIME_SHARE

    def commit(self, *finished: Finished) -> None:
        """Moves staged files into place. They are recorded first, so that `recover` can finish."""
        staged = {x: new for x, new in self._staged().items() if self._may_replace(x, new)}
        self._record.add(staged, *finished)
        self._move(staged)

    def recover(self) -> None:
        """Finishes an interrupted commit, and deletes the other staged files."""
        staged = self._staged().items()
        committed = (x for x, new in staged if new in self._record.versions(x))
        self._move([x for x in committed if not (self.folder / x).exists()])
        shutil.rmtree(self.staging, ignore_errors=True)

    def conflict(self, settings: Mapping[str, str]) -> str:
        """How the recorded run differs from this one. Empty if this one can resume it."""
        command, stored = self._record.run() or (self._command, settings)
        if command != self._command:
            return f"`tsr {command}`"
        for name in (name for name, value in settings.items() if stored.get(name) != value):
            return f"`tsr {command}` with another --{name}"
        for name, digest in self._record.input_digests().items():
            if name not in self._inputs:
                return f"`tsr {command}` on other inputs, such as {name}"
            if not digest or self._digest(name) != digest:
                return f"`tsr {command}` on {name}, which has changed or been corrected since"
        return ""

    def _may_replace(self, name: str, new: str) -> bool:
        """Never replaces a file that the user has edited. Raises if we have new content for it."""
        target, ours = self.folder / name, self._record.versions(name)
        if not target.exists() or file_digest(target) in {new, *ours}:
            return True
        if new not in ours:
            raise _in_the_way(target)
        (self.staging / name).unlink()
        return False

    def _staged(self) -> dict[str, str]:
        """The digest of each staged file, but for hidden ones, which are still being written."""
        paths = sorted(x for x in self.staging.rglob("[!.]*") if x.is_file())
        return {x.relative_to(self.staging).as_posix(): file_digest(x) for x in paths}

    def _move(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.folder / name)


@contextlib.contextmanager
def claim(
    out: storage.Location,
    command: str,
    settings: Mapping[str, object],
    *,
    inputs: Inputs | None = None,
    only: Sequence[str] = (),
    keep_record: bool = True,
) -> Iterator[Output]:
    """Holds a folder for a new run, or for the same run to resume, and commits at the end.

    Args:
        out: The folder. If nothing is committed, it is left as it was.
        command: Its name in `tsr`.
        settings: What the results depend on, by flag. Only hashes are stored, since a report is
            passed around.
        inputs: Those that are finished one by one. A later run may add more.
        only: The command's files, if their names are fixed. The folder may then hold others.
        keep_record: If not, the files of a finished run count as the user's.
    """
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise TsrError(f"{out} is a file; --out takes a folder.")
    state = folder / (f".{only[0]}{locks.STATE_SUFFIX}" if only else locks.STATE_SUFFIX)
    made = [x for x in state.parents if not x.exists()]
    busy = f"Another command is writing to {folder}; wait for it, or choose a new --out."
    hashed = {x: _hashed(value) for x, value in settings.items()}
    is_kept = True
    with locks.locked(state / "lock", busy):
        try:
            with record.opened(state / "record.db") as done:
                output = Output(folder, state / "staging", done, command, inputs or {})
                try:
                    output.recover()
                    if not _resumes(output, done, hashed):
                        done.restart(command, hashed)
                    _check_room(output, done, only)
                    output.staging.mkdir()
                    if count := len(done.input_digests()):
                        _log.info("%s has %d finished input(s), which are kept.", folder, count)
                    yield output
                    output.commit()
                    if not only:
                        (folder / UNFINISHED).unlink(missing_ok=True)
                    is_kept = keep_record
                finally:
                    output.recover()
                    is_kept = is_kept and bool(done.files() or done.input_digests())
        finally:
            if not is_kept:
                shutil.rmtree(state, ignore_errors=True)
                with contextlib.suppress(OSError):
                    for each in made:
                        each.rmdir()


def _hashed(value: object) -> str:
    """Hashes a setting. A path hashes the same as `str` or `Path`, with or without a last slash."""

    def plain(x: object) -> object:
        if isinstance(x, str | os.PathLike):
            return os.path.normpath(x)
        return list(map(plain, x)) if isinstance(x, list | tuple) else x

    return hashlib.sha256(ascii(plain(value)).encode()).hexdigest()


def _resumes(output: Output, done: Record, settings: Mapping[str, str]) -> bool:
    """Whether to resume the recorded run. A conflict is an error only while its files exist."""
    files, conflict = done.files(), output.conflict(settings)
    if not any((output.folder / name).exists() for name in files):
        return bool(done.run() and not files and not conflict)
    if conflict:
        raise TsrError(f"{output.folder} holds the results of {conflict}; choose a new --out.")
    return True


def _check_room(output: Output, done: Record, only: Sequence[str]) -> None:
    folder = output.folder
    if only and (folder / locks.STATE_SUFFIX).exists():
        raise TsrError(f"{folder} holds the results of another command; choose a new --out.")
    for name in only:
        if (folder / name).exists() and file_digest(folder / name) not in done.versions(name):
            raise _in_the_way(folder / name)
    if not (only or done.files() or locks.is_free(folder, locks.STATE_SUFFIX, UNFINISHED)):
        raise TsrError(f"{folder} is not an empty folder; choose a new --out.")


def _in_the_way(path: Path) -> TsrError:
    return TsrError(
        f"{path} is already there, made or edited by you, and would be replaced; rename it and "
        "run again, or choose a new --out."
    )
