import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax.models import heads


def margin_loss(embeddings, directions, labels, m1, m2, scale=16.0):
    targets = jax.nn.one_hot(labels, directions.shape[1])
    logits = scale * heads.cosines(embeddings, directions)
    logits = heads.margin_logits(logits, targets > 0, scale=scale, m1=m1, m2=m2)
    return optax.softmax_cross_entropy(logits, targets).sum()


def test_the_loss_is_equation_2():
    embedding = 3 * np.array([[np.cos(1.0), np.sin(1.0)]])
    directions = np.array([[2.0, 0.0], [0.0, 0.5]])
    target, other = np.exp(16 * (np.cos(0.8 * 1.0) - 0.2)), np.exp(16 * np.cos(np.pi / 2 - 1.0))
    loss = margin_loss(embedding, directions, np.array([0]), 0.8, 0.2)
    assert loss == pytest.approx(-np.log(target / (target + other)), rel=1e-4)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize("m1", [0.5, 1.0, 4.0])
def test_equal_opposite_and_zero_embeddings_stay_finite(dtype, m1):
    directions = jax.random.normal(jax.random.key(0), (8, 3), dtype)
    embeddings = jnp.stack([directions[:, 0], -directions[:, 0], 0 * directions[:, 0]])
    results = jax.value_and_grad(margin_loss, (0, 1, 3, 4))(
        embeddings, directions, np.zeros(3, int), m1, 0.3
    )
    assert all(jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(results))


@given(st.floats(0.5, 4), st.floats(0, 1))
def test_the_target_logit_never_rises_with_its_angle(m1, m2):
    logits = np.cos(np.linspace(0, np.pi, 500, dtype="f"))[:, None]
    swept = heads.margin_logits(logits, np.ones((500, 1), bool), scale=1.0, m1=m1, m2=m2)
    assert np.diff(swept[:, 0]).max() <= 1e-6
