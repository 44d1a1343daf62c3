"""Ties a workdir to one adaptation, so that only the same command can resume it."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tsr_jax import storage
from tsr_jax.config import Config, changes
from tsr_jax.errors import TsrError
from tsr_jax.signs.adaptation.rounds import NoSignsError
from tsr_jax.training.workdir import Workdir

FORMAT_VERSION = 1


def check_free(workdir: Workdir, terms: Mapping[str, object], *configs: Config) -> None:
    path = workdir.adaptation
    if path.exists():
        with storage.versioned(path.read_bytes(), path, FORMAT_VERSION) as stored:
            changed = changes(stored["terms"], terms, *configs)
        if changed:
            raise TsrError(
                f"{workdir.path} holds another adaptation ({changed}); repeat its command to "
                "resume, or choose a new --workdir."
            )
    elif not workdir.is_free():
        raise TsrError(
            f"{workdir.path} is not empty and holds no adaptation; choose a new --workdir."
        )


@contextlib.contextmanager
def claim(workdir: Workdir, terms: Mapping[str, object], *configs: Config) -> Iterator[Path]:
    """Locks the workdir, and yields the rounds' folder. A pool without signs frees it again."""
    rounds = workdir.path / "rounds"
    with workdir.locked():
        check_free(workdir, terms, *configs)
        record = {"format_version": FORMAT_VERSION, "terms": terms}
        storage.write_text(workdir.adaptation, json.dumps(record, indent=2) + "\n")
        try:
            yield rounds
        except NoSignsError:
            if not (rounds / "1").exists():
                shutil.rmtree(rounds, ignore_errors=True)
                workdir.adaptation.unlink()
            raise
