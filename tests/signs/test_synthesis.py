import numpy as np
import pytest
from PIL import Image

import tsr_jax
from tests import samples
from tsr_jax.data.batches import BatchSpec
from tsr_jax.data.readers import open_dataset
from tsr_jax.signs import training_data
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture, SignRecipe
from tsr_jax.signs.synthesis import export, source
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.samples import SignSampler
from tsr_jax.signs.synthesis.task import SyntheticTask
from tsr_jax.training.kind import Plan

NONE = Processes().override(dict.fromkeys(Processes().to_dict(), 0))
A, B, C = samples.CLASSES


@pytest.fixture(scope="module")
def artwork(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawings")
    samples.write_drawings(
        folder, {"left": "turn_left", "right": "turn_right", A: "speed_limit_80"}
    )
    return source.Artwork(str(folder))


@pytest.fixture(scope="module")
def draw(artwork):
    drawn = artwork.load_drawings(32)
    sampler = SignSampler(source.assemble(artwork, drawn, drawn.labels), 32)

    def draw(name, processes, count=64, seed=0):
        indices = np.full(count, drawn.labels.index(name))
        return np.stack(list(sampler(indices, processes, seed))).astype(float)

    return draw


def test_each_process_changes_the_sample_and_none_needs_a_new_compilation(draw, compilations):
    plain = draw(A, NONE)
    assert len(np.unique(plain, axis=0)) == 1
    compilations.clear()
    for name in NONE.to_dict().keys() - {"synth_filter"}:
        assert np.abs(draw(A, NONE.override({name: 1})) - plain).mean() > 0.2, name
    assert not compilations


def test_samples_follow_the_seed_and_never_repeat(draw):
    first, again, other = (draw(A, Processes(), 200, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(np.concatenate([first, other]), axis=0)) == 400


def test_a_left_turn_is_never_mirrored(draw):
    # The same seed gives both signs the same scene, so only the arrows differ.
    unmoved = Processes().override({"synth_padding": 0, "synth_filter": 0})
    lighter = (draw("left", unmoved, 256) - draw("right", unmoved, 256)).sum(-1)
    stems = lighter[:, 18:26]
    assert np.mean(stems[..., 16:].sum((1, 2)) >= stems[..., :16].sum((1, 2))) > 0.97


def test_the_filter_replaces_ruined_samples_and_leaves_most_others(draw):
    def replaced(processes):
        on, off = (draw(A, processes.override({"synth_filter": x}), 256) for x in (1, 0))
        return (on != off).any((1, 2, 3)).mean()

    harsh = dict.fromkeys(
        ("synth_blur", "synth_motion", "synth_low_resolution", "synth_occlusion"), 1
    )
    assert replaced(NONE) == 0
    assert replaced(Processes()) < 0.25
    assert replaced(Processes().override(harsh)) > 2 * replaced(Processes())


def test_synth_writes_class_folders_on_the_users_backgrounds(artwork, tmp_path):
    Image.new("RGB", (50, 50), "lime").save(tmp_path / "lawn.jpg")
    artwork = source.Artwork(artwork.drawings, backgrounds=str(tmp_path))
    processes = NONE.override({"synth_background": 1})
    export.write_samples(tmp_path / "out", artwork, processes, per_class=5, size=32, seed=0)
    examples = open_dataset(tmp_path / "out").read("train").examples
    assert [example.label for example in examples] == [A] * 5 + ["left"] * 5 + ["right"] * 5
    corners = np.median([np.asarray(Image.open(example.name))[0, 0] for example in examples], 0)
    np.testing.assert_allclose(corners, (0, 255, 0), atol=3)
    assert Image.open(tmp_path / "out/contact_sheet.png").height > 20 * 64


def test_mixed_batches_have_their_shares_and_one_class_for_each_name(artwork, signs):
    recipe, preprocessing = (
        SignRecipe().override({"synthetic_share": 0.75}),
        Preprocessing.of(Architecture(image_size=16)),
    )
    data = training_data.load(Plan(recipe, signs, artwork.options), preprocessing)
    assert sorted(data.classes) == sorted([A, B, C, "left", "right"])
    (batch,) = SyntheticTask(recipe, preprocessing, data).batches(BatchSpec(4000, 0, 0, 1))
    generated = batch.drawing >= 0
    assert generated.mean() == pytest.approx(0.75, abs=0.03)
    assert np.mean(batch.label[generated] < 0) == pytest.approx(0.1, abs=0.02)
    assert {data.classes[label] for label in batch.label[~generated]} == {A, B, C}
    discs = batch.image[~generated & (batch.label == data.classes.index(A))]
    assert (discs[:, 10, 10] == (255, 0, 0)).all()


def test_mixing_with_no_name_in_common_is_refused(signs, tmp_path):
    samples.write_drawings(tmp_path / "BE", {"BE_B5": "stop", "BE_B1": "give_way"})
    with pytest.raises(tsr_jax.TsrError, match="tsr names --drawings"):
        tsr_jax.train(tmp_path / "run", signs, drawings=tmp_path / "BE")
    assert not (tmp_path / "run").exists()


def test_other_catalogue_signs_are_unknown_only_where_they_cannot_be_a_users_class():
    assert len(source._near_misses(["stop", "danger"])) == 84
    assert source._near_misses(["stop", "BE_A51"]) == []


def test_look_alikes_get_more_samples_however_many_variants_a_class_has(tmp_path):
    classes = ("speed_limit_30", "speed_limit_80", "stop", "danger", "ahead_only")
    artwork = source.Artwork(str(tmp_path))

    def shares_with(files):
        samples.write_drawings(tmp_path, files)
        made = source.assemble(artwork, artwork.load_drawings(32), classes)
        return np.bincount(made.labels + 1, made.shares(0.1)).tolist()

    unknown, *shares = shares_with({f"{name}/0": name for name in classes})
    assert (unknown, sum(shares)) == pytest.approx((0.1, 0.9))
    assert shares[0] == shares[1] > 2 * max(shares[2:])
    assert shares_with({"stop/1": "stop", "stop/2": "stop"})[1:] == pytest.approx(shares)
