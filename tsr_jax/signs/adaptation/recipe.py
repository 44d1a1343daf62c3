"""What adapting changes in a model's own recipe, and what it must keep."""

from collections.abc import Mapping

from tsr_jax.signs.recipe import FIXED_BY_A_MODEL, Holdout

NETWORK_DEFAULTS: Mapping[str, object] = {
    "optimizer": "muon",
    "learning_rate": 3e-3,
    "batch_size": 128,
    "steps": 350,
    "m1": 1.0,
    "m2": 0.3,
    "unknown_share": 0.2,
    "synthetic_share": 0.5,
    "validations": 1,
    "checkpoint_every": 500,
    "freeze": "",
}
POLYNOMIAL_DEFAULTS: Mapping[str, object] = {"selection": "band", "strictness": 0}
# Adapting sets no images aside.
KEPT_BY_ADAPTING = {*FIXED_BY_A_MODEL, *Holdout().to_dict()}
