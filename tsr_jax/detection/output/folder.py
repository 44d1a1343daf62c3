"""What the folders of `detect` and `harvest` share: inputs finish one by one, and tables follow."""

from tsr_jax.outputs.guard import Output


class ResumableFolder:
    per_track = 0  # The most crops that it takes of a track.

    def __init__(self, output: Output) -> None:
        self._output = output
        self._tables_are_stale = True  # An earlier run may have stopped before it wrote them.

    def is_finished(self, name: str) -> bool:
        return self._output.result(name) is not None

    def publish_tables(self, *, now: bool = True) -> None:
        if self._tables_are_stale:
            self._output.summarise(self._refresh_tables, now=now)

    def _finish(self, name: str, **result: object) -> None:
        self._output.finish(name, result)
        self._tables_are_stale = True
        self.publish_tables(now=False)

    def _refresh_tables(self) -> None:
        self._write_tables()
        self._tables_are_stale = False

    def _write_tables(self) -> None:
        """Stages the files that cover all finished inputs."""
        raise NotImplementedError
