import jax
import numpy as np
import pytest

from tsr_jax.augment import geometry
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Architecture, Augmentation, SignRecipe

PREPROCESSING = Preprocessing.of(Architecture())


@pytest.mark.parametrize(
    "config", {x.augmentation for x in RECIPES.values() if isinstance(x, SignRecipe)}
)
def test_a_left_arrow_is_never_mirrored(config):
    arrow = np.zeros((40, 40, 3), np.uint8)
    arrow[18:22, 6:34] = 255
    for column in range(4, 20):
        arrow[24 - column : 16 + column, column] = 255
    keys = jax.random.split(jax.random.key(0), 500)
    images = jax.jit(jax.vmap(lambda key: PREPROCESSING.train_transform(key, arrow, config)))(keys)
    columns = np.asarray(images).sum((1, 3))
    # A rare occlusion hides the head, where mirroring would turn round a fixed share of arrows.
    assert np.mean(columns[:, :16].sum(1) > columns[:, 16:].sum(1)) > 0.97
    views = jax.vmap(
        lambda key: geometry.random_homography(
            key, max_rotation_deg=36, max_zoom=0.44, max_shift=0.2, max_skew=0.24
        )
    )(keys)
    assert (np.linalg.det(views) > 0).all()
    assert (views[:, 0, 0] > 0).all()


def test_without_augmentation_training_sees_what_evaluation_sees():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    nothing = Augmentation().override(dict.fromkeys(Augmentation().to_dict(), 0))
    seen = PREPROCESSING.normalise(
        PREPROCESSING.train_transform(jax.random.key(0), pixels, nothing)
    )
    np.testing.assert_allclose(seen, PREPROCESSING.eval_transform(pixels), atol=1e-5)
