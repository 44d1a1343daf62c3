import jax
import numpy as np
import pytest

from tsr_jax.models import detector
from tsr_jax.models.layers import Mode
from tsr_jax.models.ops import space_to_depth


@pytest.mark.parametrize("logit_scale", [None, 16])
@pytest.mark.parametrize(("network", "published"), [("yolov5s", 7.2e6), ("yolov7_tiny", 6.2e6)])
def test_the_yolos_have_their_published_sizes(network, published, logit_scale):
    model, images = detector.build(network, 1, 80, logit_scale), np.zeros((1, 64, 128, 3), "f")
    shapes = jax.eval_shape(
        lambda: model.init(jax.random.key(0), images, Mode(), method="init_all")
    )
    assert sum(x.size for x in jax.tree.leaves(shapes["params"])) == pytest.approx(published, 0.05)
    assert model.grid(64, 128).anchors_wh.shape == (8 * 16 + 4 * 8 + 2 * 4, 3, 2)


def test_space_to_depth_moves_a_square_into_one_pixel():
    image = np.arange(16).reshape(1, 4, 4, 1)
    assert space_to_depth(image, 2)[0, 1].tolist() == [[8, 9, 12, 13], [10, 11, 14, 15]]
