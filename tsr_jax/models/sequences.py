"""The LSTM and the Transformer encoder of Heinkelé et al., over pairs of tokens on channels."""

from typing import Generic, NamedTuple, TypeVar, cast

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Int

_EMBEDDING, _LSTM_UNITS, _ENCODER_UNITS, _HIDDEN = 20, 32, 64, 32
_Array = TypeVar("_Array")


class FaultLogits(NamedTuple, Generic[_Array]):
    """Logits of a fault: in each sequence, `n`, and at each pair of tokens, `n length/2`."""

    sequence: _Array
    pairs: _Array


class SequenceChecker(nn.Module):
    """A Transformer encoder with `heads` attention heads, or an LSTM if that is 0."""

    vocabulary_size: int
    heads: int

    @nn.compact
    def __call__(self, tokens: Int[Array, "n length channels"]) -> FaultLogits[Array]:
        count, length, _ = tokens.shape
        x = nn.Embed(self.vocabulary_size, _EMBEDDING)(tokens).reshape(count, length, -1)
        if self.heads:
            x = self._encode(nn.Dense(_ENCODER_UNITS)(x))
            pooled = x.mean(1)
        else:
            x = cast(Array, nn.RNN(nn.OptimizedLSTMCell(_LSTM_UNITS))(x))
            pooled = x[:, -1]
        pairs = nn.Dense(_HIDDEN)(x.reshape(count, length // 2, -1))
        if not self.heads:  # Only the LSTM's last state has seen the whole sequence.
            pairs += nn.Dense(_HIDDEN, use_bias=False)(pooled)[:, None]
        pooled = nn.relu(nn.Dense(_HIDDEN // 2)(pooled))
        return FaultLogits(nn.Dense(1)(pooled)[:, 0], nn.Dense(1)(nn.relu(pairs))[..., 0])

    def _encode(self, x: Array) -> Array:
        x += self.param("positions", nn.initializers.normal(0.2), x.shape[1:], jnp.float32)
        attention = nn.MultiHeadAttention(self.heads, qkv_features=self.heads * _ENCODER_UNITS)
        x = nn.LayerNorm()(x + attention(x))
        return nn.LayerNorm()(x + nn.Dense(_ENCODER_UNITS)(nn.relu(nn.Dense(_HIDDEN)(x))))
