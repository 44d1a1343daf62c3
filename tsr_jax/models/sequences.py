"""The LSTM and the Transformer encoder of Heinkelé et al., over pairs of tokens on channels."""

from typing import Any, NamedTuple, cast

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Int

_EMBEDDING, _LSTM_UNITS, _ENCODER_UNITS, _HIDDEN = 20, 32, 64, 32


class FaultLogits(NamedTuple):
    """Logits of a fault: in each sequence as a whole, and at each of its pairs of tokens."""

    sequence: Any
    pairs: Any


class SequenceChecker(nn.Module):
    """With no heads it is the LSTM."""

    vocabulary_size: int
    heads: int

    @nn.compact
    def __call__(self, tokens: Int[Array, "n length channels"]) -> FaultLogits:
        count, length, _ = tokens.shape
        x = nn.Embed(self.vocabulary_size, _EMBEDDING)(tokens).reshape(count, length, -1)
        if self.heads:
            x = self._encode(nn.Dense(_ENCODER_UNITS)(x))
            whole = x.mean(1)
        else:
            x = cast(Array, nn.RNN(nn.OptimizedLSTMCell(_LSTM_UNITS))(x))
            whole = x[:, -1]
        pairs = nn.Dense(_HIDDEN)(x.reshape(count, length // 2, -1))
        if not self.heads:  # A cell has not seen what comes after it, but the last has.
            pairs += nn.Dense(_HIDDEN, use_bias=False)(whole)[:, None]
        whole = nn.relu(nn.Dense(_HIDDEN // 2)(whole))
        return FaultLogits(nn.Dense(1)(whole)[:, 0], nn.Dense(1)(nn.relu(pairs))[..., 0])

    def _encode(self, x: Array) -> Array:
        x += self.param("positions", nn.initializers.normal(0.2), x.shape[1:], jnp.float32)
        attention = nn.MultiHeadAttention(self.heads, qkv_features=self.heads * _ENCODER_UNITS)
        x = nn.LayerNorm()(x + attention(x))
        return nn.LayerNorm()(x + nn.Dense(_ENCODER_UNITS)(nn.relu(nn.Dense(_HIDDEN)(x))))
