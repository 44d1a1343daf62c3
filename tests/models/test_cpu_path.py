"""`Mode(cpu_path=False)` gives the plain program that an export needs."""

import collections

import jax
import jax.extend
import numpy as np
import pytest

from tsr_jax.models import classifier, detector
from tsr_jax.models.layers import Mode
from tsr_jax.models.unet import UNet

# Wide enough for Winograd, with the number of max pools in each.
NETWORKS = {
    "compact": (classifier.NETWORKS["compact"](0.5), 3),
    "resnet18": (classifier.NETWORKS["resnet18"](0.06), 0),
    "alexnet": (classifier.NETWORKS["alexnet"](0.06), 3),
    "compact_backbone": (detector.NETWORKS["compact"](0.4), 2),
    "yolov5s": (detector.NETWORKS["yolov5s"](0.25), 3),
    "yolov7_tiny": (detector.NETWORKS["yolov7_tiny"](0.25), 6),
    "unet": (UNet(2), 2),
}


def primitives(jaxpr):
    counts = collections.Counter(eqn.primitive.name for eqn in jaxpr.eqns)
    return sum(map(primitives, jax.extend.core.subjaxprs(jaxpr)), counts)


def test_every_network_is_listed_here():
    listed = {type(model) for model, _ in NETWORKS.values()}
    assert listed == {*classifier.NETWORKS.values(), *detector.NETWORKS.values(), UNet}


@pytest.mark.parametrize(("model", "pools"), NETWORKS.values(), ids=NETWORKS)
def test_without_the_cpu_path_the_primitives_are_plain_and_the_outputs_equal(model, pools):
    rng = np.random.default_rng(0)
    images = rng.standard_normal((1, 32, 32, 3), "f")

    def draw(path, like):
        if path[-1].key == "kernel":
            return (
                rng.standard_normal(like.shape, "f") / np.float32(np.prod(like.shape[:-1])) ** 0.5
            )
        return rng.uniform(0.5, 1, like.shape).astype("f") - 0.7 * (path[-1].key == "mean")

    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), images, Mode()))
    variables = jax.tree.map_with_path(draw, shapes)
    fast, plain = (
        jax.jit(lambda *x, mode=mode: model.apply(*x, mode)).trace(variables, images)
        for mode in (Mode(), Mode(cpu_path=False))
    )
    counts = primitives(plain.jaxpr.jaxpr)
    assert counts["conv_general_dilated"] == sum(x.ndim == 4 for x in jax.tree.leaves(shapes))
    assert counts["reduce_window_max"] == pools
    assert not counts.keys() & {"custom_vjp_call", "scan", "while", "slice", "dynamic_slice", "pad"}
    assert primitives(fast.jaxpr.jaxpr)["custom_vjp_call"]
    outputs = (jax.tree.leaves(x.lower().compile()(variables, images)) for x in (fast, plain))
    for ours, expected in zip(*outputs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())
