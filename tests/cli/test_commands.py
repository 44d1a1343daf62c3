import asyncio
import csv
import gc
import json
import shutil
import subprocess
import sys

import pytest

from tests import samples
from tsr_jax.cli.main import COMMANDS, main
from tsr_jax.signs.recipe import SignRecipe


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_is_short_has_an_example_and_does_not_import_jax(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "tsr_jax", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "Example:" in result.stdout
    assert len(result.stdout.splitlines()) < 25
    assert not any(line.endswith((" jax", " numpy")) for line in result.stderr.splitlines())


def test_every_setting_is_a_flag(capsys):
    assert main(["train", "--helpfull"]) == 0
    listed = capsys.readouterr().out
    assert all(f"--{name} " in listed for name in SignRecipe().to_dict())


def test_adapt_lists_no_setting_that_it_refuses(capsys):
    assert main(["adapt", "--helpfull"]) == 0
    listed = capsys.readouterr().out
    assert "--strictness " in listed
    assert "--image_size " not in listed


def test_writes_that_orbax_gave_up_on_leave_no_traceback(log):
    async def write():
        raise ValueError("File too large")

    assert main(["predict"]) == 2
    loop = asyncio.new_event_loop()
    loop.run_until_complete(asyncio.wait([loop.create_task(write())]))
    loop.close()
    gc.collect()
    assert "File too large" not in log.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "choose from train"),
        ("train --data=x", "--workdir is required"),
        ("train --workdir=run --data=. --names=x", "give --drawings too"),
        ("train --workdir=run --drawings=.", "no usable drawing"),
        ("train --data=x --workdir=run --stepz=3", "Did you mean: steps"),
        ("train --data=x --workdir=run --steps=many", "many"),
        ("train --data=x --workdir=run", "x: no such folder"),
        ("train x --workdir=run", "Unexpected argument x"),
        ("evaluate --model=x --data=y", "x is not a model"),
        ("predict --model=x", "Give images"),
        ("predict --model=x .", "holds no images"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) != 0
    out, error = capsys.readouterr()
    assert message in error
    assert (out, error.count("\n")) == ("", 1)
    assert not list(tmp_path.iterdir())


def test_evaluate_prints_one_object_and_writes_the_report(trained, signs, tmp_path, capsys):
    before = samples.contents(signs)
    flags = [f"--model={trained}", f"--data={signs}", f"--out={tmp_path}/new", "--json"]
    assert main(["evaluate", *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["accuracy"], result["count"], result["skipped"]) == (1, 15, 0)
    assert "100.00%" in (tmp_path / "new/report.html").read_text(encoding="utf-8")
    assert samples.contents(signs) == before


def test_predict_does_the_rest_and_keeps_text_as_text(
    trained, signs, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(signs / "test/=1+1/0.png", "=2+2.png")
    shutil.copy(signs / "test/Überholverbot/0.png", "a, b.PNG")
    (tmp_path / "empty.jpg").touch()
    assert main(["predict", ".", "missing.png", f"--model={trained}"]) == 1
    out, error = capsys.readouterr()
    assert [row[:2] for row in csv.reader(out.splitlines())] == [
        ["path", "label"],
        ["'=2+2.png", "'=1+1"],
        ["a, b.PNG", "Überholverbot"],
    ]
    assert all(text in error for text in ("empty.jpg", "missing.png", "2 of 4"))
