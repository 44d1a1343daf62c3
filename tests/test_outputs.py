"""The guard of `--out`, by itself and through the commands that write a few files at once."""

import sqlite3

import pytest

import tsr_jax
from tests import samples
from tsr_jax import TsrError
from tsr_jax.cli.main import main
from tsr_jax.outputs import guard
from tsr_jax.outputs.guard import UNFINISHED


def shout(out, inputs, *, command="shout", volume=1, stop_at=None):
    """A toy command: a file for each input, and a table of all. Gives those that it worked on."""
    worked = []
    digests = {name: (lambda text=text: text) for name, text in inputs.items()}
    with guard.claim(out, command, {"volume": volume}, inputs=digests) as output:
        for name, text in inputs.items():
            if output.result(name) is None:
                (output.staging / name).write_text(text.upper())
                if name == stop_at:
                    raise KeyboardInterrupt
                output.finish(name, len(text))
                worked.append(name)
        (output.staging / "all").write_text(repr(dict(output.results())))
    return worked


def visible(folder):
    return {x.name: x.read_text() for x in folder.glob("[!.]*")}


def test_finished_inputs_are_kept_and_the_rest_is_resumed(tmp_path):
    inputs = {"a": "x", "b": "yy", "c": "zzz"}
    with pytest.raises(KeyboardInterrupt):
        shout(tmp_path, inputs, stop_at="b")
    assert visible(tmp_path).keys() == {"a", UNFINISHED}
    assert shout(tmp_path, inputs) == ["b", "c"]
    whole = {"a": "X", "b": "YY", "c": "ZZZ", "all": "{'a': 1, 'b': 2, 'c': 3}"}
    assert visible(tmp_path) == whole
    assert shout(tmp_path, inputs) == []
    assert visible(tmp_path) == whole


def test_a_move_that_was_cut_short_is_completed(tmp_path, monkeypatch):
    def die(self, names):
        if list(names):
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(guard.Output, "_move", die)
        with pytest.raises(SystemExit):
            shout(tmp_path, {"a": "x"})
    assert "a" not in visible(tmp_path)
    assert shout(tmp_path, {"a": "x"}) == []
    assert visible(tmp_path)["a"] == "X"


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({"a": "x"}, {"command": "whisper"}, "results of `tsr shout`;"),
        ({"a": "x"}, {"volume": 2}, "another --volume"),
        ({"b": "x"}, {}, "other inputs, such as a"),
        ({"a": "y"}, {}, "on a, which has changed"),
    ],
)
def test_another_run_is_refused_until_the_files_are_deleted(tmp_path, inputs, options, message):
    shout(tmp_path, {"a": "x"})
    before = visible(tmp_path)
    with pytest.raises(TsrError, match=message):
        shout(tmp_path, inputs, **options)
    assert visible(tmp_path) == before
    for name in before:
        (tmp_path / name).unlink()
    assert shout(tmp_path, inputs, **options) == list(inputs)


def test_a_second_writer_is_refused_while_the_first_has_written_nothing(tmp_path, signs):
    with guard.claim(tmp_path, "shout", {}) as output:
        with pytest.raises(TsrError, match="Another command is writing"):
            shout(tmp_path, {"a": "x"})
        with pytest.raises(TsrError, match="another command"):
            tsr_jax.evaluate("signs", signs, out=tmp_path)
        with pytest.raises(TsrError, match="not empty"):
            tsr_jax.train(tmp_path, signs, **samples.TINY)
        (output.staging / "first").write_text("whole")
    assert visible(tmp_path) == {"first": "whole"}


def test_a_file_that_the_user_edited_is_never_replaced(tmp_path):
    shout(tmp_path, {"a": "x"})
    (tmp_path / "all").write_text("my labels")
    shout(tmp_path, {"a": "x"})
    with pytest.raises(TsrError, match="all is already there"):
        shout(tmp_path, {"a": "x", "b": "y"})
    assert visible(tmp_path)["all"] == "my labels"
    (tmp_path / "all").rename(tmp_path / "mine")
    assert shout(tmp_path, {"a": "x", "b": "y"}) == []


def test_a_run_that_writes_nothing_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        shout(tmp_path / "new/out", {"a": "x"}, stop_at="a")
    (tmp_path / "mine").touch()
    with pytest.raises(TsrError, match="not an empty folder"):
        shout(tmp_path, {"a": "x"})
    assert [x.name for x in tmp_path.iterdir()] == ["mine"]


def test_a_newer_or_damaged_record_is_refused_and_kept(tmp_path):
    shout(tmp_path, {"a": "x"})
    path = tmp_path / ".tsr/record.db"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 2")
    connection.close()
    with pytest.raises(TsrError, match="upgrade tsr_jax"):
        shout(tmp_path, {"a": "x"})
    path.write_bytes(b"scribble" * 100)
    with pytest.raises(TsrError, match="not a database"):
        shout(tmp_path, {"a": "x"})
    assert visible(tmp_path)["a"] == "X"


def test_a_report_is_replaced_only_by_its_own_command(trained, signs, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        tsr_jax.evaluate(trained, signs, out=tmp_path)
    before = visible(tmp_path)
    assert before.keys() == {"notes.txt", "report.html"}
    with pytest.raises(TsrError, match="results of `tsr evaluate`;"):
        tsr_jax.compare([trained, "signs"], [signs], out=tmp_path)
    with pytest.raises(TsrError, match="another --split"):
        tsr_jax.evaluate(trained, signs, split="train", out=tmp_path)
    assert visible(tmp_path) == before


def test_synth_and_simulate_leave_only_their_files_and_replace_none(tmp_path, capsys):
    (tmp_path / "mine.paint.csv").write_text("labels")
    assert main(["simulate", "--km=0.1", f"--out={tmp_path / 'mine.csv'}"]) == 1
    assert main(["synth", f"--out={tmp_path}"]) == 1
    assert "not an empty folder" in capsys.readouterr().err
    assert main(["simulate", "--km=0.1", f"--out={tmp_path / 'a.csv'}"]) == 0
    names = {x.name for x in tmp_path.iterdir()}
    assert names == {"mine.paint.csv", "a.csv", "a.paint.csv", "a.segments.csv"}
