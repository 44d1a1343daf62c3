"""Type aliases that all layers share."""

from jaxtyping import PyTree

# Flax collections by name. `params` is trained; the loss hands back new values for the others.
Variables = dict[str, PyTree]
