import errno
from pathlib import Path

import pytest

import tsr_jax
from tests import samples
from tsr_jax import storage
from tsr_jax.data.readers import open_dataset, unlabelled


def labels(folder):
    examples = open_dataset(folder).read("train").examples
    return {x.name.rpartition("/")[2][:-4]: x.label for x in examples}


def decide(api, verdict, *numbers, label="", by_track=False):
    body = {"numbers": numbers, "verdict": verdict, "label": label, "by_track": by_track}
    return api.post("decide", json=body)


def test_decisions_become_labels_that_training_reads(tmp_path, workbench):
    crops = samples.write_harvest(tmp_path / "crops")
    with workbench(crops) as api:
        shown = api.get("group", params={"proposed": "stop", "count": 9}).json()
        assert [x["name"] for x in shown] == ["2_0.png", "2_1.png", "1_0.png", "1_1.png"]
        decide(api, "reject", 1)
        decide(api, "accept", 0, by_track=True)
        decide(api, "relabel", 2, label="=Überholverbot", by_track=True)
        state = decide(api, "relabel", 4, label=" Give_Way ").json()
        assert labels(crops)["3_0"] == "give_way"
        api.post("undo_or_redo", json={"undo": True, "revision": state["revision"]})
    assert labels(crops) == {"1_0": "stop", "2_0": "=Überholverbot", "2_1": "=Überholverbot"}
    assert "'=Über" in (crops / "labels.csv").read_text(encoding="utf-8")
    assert tsr_jax.evaluate("signs", crops).to_dict()["count"] == 1

    (crops / "2_1.png").write_bytes((crops / "1_0.png").read_bytes())
    with workbench(crops) as api:
        assert api.get("state").json()["can_redo"]
    assert labels(crops).keys() == {"1_0", "2_0"}


def test_a_track_takes_along_only_what_was_decided_with_the_chosen_crop(tmp_path, workbench):
    crops = samples.write_harvest(tmp_path / "crops")
    with workbench(crops) as api:
        decide(api, "accept", 0)
        decide(api, "accept", 1)
        decide(api, "accept", 2, by_track=True)
        decide(api, "relabel", 0, 2, label="mine", by_track=True)
    assert labels(crops) == {"1_0": "mine", "1_1": "stop", "2_0": "mine", "2_1": "mine"}


def test_a_rejected_crop_leaves_the_pool_until_that_is_undone(tmp_path, workbench):
    crops = samples.write_harvest(tmp_path / "crops")

    def pool(path):
        return {Path(x.name).stem for x in unlabelled.read(path).examples}

    whole = pool(crops)
    with workbench(crops) as api:
        decide(api, "reject", 0, 1)
        decide(api, "accept", 0)
        state = decide(api, "reject", 2).json()
        assert whole - pool(crops) == whole - pool(crops / "crops.csv") == {"1_1", "2_0"}
        api.post("undo_or_redo", json={"undo": True, "revision": state["revision"]})
    assert whole - pool(crops) == {"1_1"}


def test_a_person_s_own_labels_are_never_written_over(tmp_path, workbench):
    crops, own = samples.write_harvest(tmp_path / "crops"), "path,label\n1_0.png,mine\n"
    with workbench(crops) as api:
        decide(api, "accept", 0)
        (crops / "labels.csv").write_text(own)
        assert "not made here" in decide(api, "accept", 1).json()["detail"]
    with pytest.raises(tsr_jax.TsrError, match="not made here"), workbench(crops):
        pass
    assert (crops / "labels.csv").read_text() == own


def test_a_decision_whose_labels_cannot_be_written_is_not_made(tmp_path, workbench, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    with workbench(samples.write_harvest(tmp_path / "crops")) as api:
        monkeypatch.setattr(storage, "atomic_write", full)
        assert "No space" in decide(api, "accept", 0).json()["detail"]
        state = api.get("state").json()
    assert (state["labelled"], state["can_undo"]) == (0, False)


def test_a_harvest_serves_no_file_outside_its_folder(tmp_path, workbench):
    crops = samples.write_harvest(tmp_path / "crops")
    (tmp_path / "private.png").write_bytes((crops / "1_0.png").read_bytes())
    (crops / "link.png").symlink_to(tmp_path / "private.png")
    with (crops / "crops.csv").open("a") as table:
        table.write("../private.png,4,,stop,1\nlink.png,5,,stop,1\ngone.png,6,,stop,1\n")
    with workbench(crops) as api:
        assert [api.get(f"crop/{x}").status_code for x in range(5, 10)] == [200] + [400] * 4
