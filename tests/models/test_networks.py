import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tsr_jax.jobs.registry import RECIPES
from tsr_jax.models.compact import Compact
from tsr_jax.models.folding import fold
from tsr_jax.models.layers import Conv, Dropout, Mode, batch_norm
from tsr_jax.models.resnet import ResNet18
from tsr_jax.models.unet import UNet
from tsr_jax.signs.network import build_model
from tsr_jax.signs.recipe import Architecture, SignRecipe


def parameter_count(architecture, classes, channels):
    model = build_model(architecture, classes)
    images = jnp.zeros((1, architecture.image_size, architecture.image_size, channels))
    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), images, Mode()))
    return sum(leaf.size for leaf in jax.tree.leaves(shapes["params"]))


@pytest.mark.parametrize("recipe", [x for x in RECIPES.values() if isinstance(x, SignRecipe)])
def test_our_recipes_have_under_a_million_parameters(recipe):
    assert parameter_count(recipe.architecture, 43, 4) < 1_000_000


def test_the_classic_networks_have_their_published_sizes():
    resnet = Architecture(network="resnet18", image_size=224, head="softmax")
    assert parameter_count(resnet, 1000, 3) == 11_689_512
    # AlexNet as one tower, with a 6x6x256 map before its dense layers.
    alexnet = parameter_count(
        Architecture(network="alexnet", image_size=192, head="softmax"), 1000, 3
    )
    assert alexnet == pytest.approx(62.38e6, rel=1e-3)


@pytest.mark.parametrize("network", ["compact", "resnet18", "alexnet"])
@pytest.mark.parametrize(("head", "dtype"), [("softmax", jnp.float32), ("angular", jnp.bfloat16)])
def test_each_network_takes_each_head(network, head, dtype):
    model = build_model(Architecture(network=network, width=0.02, image_size=16, head=head), 5)
    key = jax.random.key(0)

    @jax.jit
    def run(images):
        variables = model.init(key, images, Mode())
        mode, rngs = Mode(train=True, dtype=dtype), {"dropout": key}
        return model.apply(variables, images, mode, mutable=["batch_stats"], rngs=rngs)[0]

    logits = run(jax.random.normal(key, (4, 16, 16, 4)))
    assert (logits.shape, logits.dtype) == ((4, 5), jnp.float32)
    assert np.isfinite(logits).all()
    assert np.ptp(logits, axis=0).min() > 0


class Awkward(nn.Module):
    """Only the third batch norm can be folded."""

    @nn.compact
    def __call__(self, x, mode):
        x = Conv(4)(x, mode)
        x += batch_norm(x, mode)
        shared = Conv(4)
        x = shared(batch_norm(shared(x, mode), mode), mode)
        return batch_norm(batch_norm(Conv(4)(x, mode), mode), mode)


@pytest.mark.parametrize(
    ("model", "left"),
    [(Compact(0.02), 3), (ResNet18(0.02), 0), (UNet(1, 0.02), 0), (Awkward(), 3)],
)
def test_folding_batch_norm_changes_no_output(model, left):
    rng = np.random.default_rng(0)
    images = rng.standard_normal((3, 16, 16, 3), "f")

    def draw(path, like):
        return rng.uniform(0.5 if path[-1].key == "var" else -1, 1, like.shape).astype("f")

    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), images, Mode()))
    variables = jax.tree.map_with_path(draw, shapes)
    folded = fold(model, variables, images.shape[1:])
    assert len(folded.get("batch_stats", {})) == left
    ours, plain = (
        jax.jit(lambda x: model.apply(x, images, Mode()))(x) for x in (folded, variables)
    )
    np.testing.assert_allclose(ours, plain, atol=1e-5 * np.abs(plain).max())


def test_dropout_does_not_depend_on_how_the_batch_is_sharded():
    def drop(x, axis_name=None):
        return Dropout(0.5).apply({}, x, Mode(True, axis_name), rngs={"dropout": jax.random.key(0)})

    whole = drop(jnp.ones((8, 50)))
    parts = jax.vmap(lambda x: drop(x, "parts"), axis_name="parts")(jnp.ones((4, 2, 50)))
    np.testing.assert_array_equal(parts.reshape(8, 50), whole)
    assert len(np.unique(whole, axis=0)) == 8
