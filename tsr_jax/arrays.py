"""Type aliases that all layers share."""

import numpy as np
from jaxtyping import Array, PyTree

# On the host or on a device. A batch is made as the one, and reaches the step as the other.
ArrayT = np.ndarray | Array
# Flax collections by name. `params` is trained; the loss hands back new values for the others.
Variables = dict[str, PyTree]
