"""The description that travels with a model's weights."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any, Self

from tsr_jax import storage

# The version of the card, the workdir's layout, the checkpoints and the model file together.
FORMAT_VERSION = 1
# That of a model file which holds a second model as its gate, and is otherwise the same.
GATED_FORMAT_VERSION = 2


@dataclasses.dataclass(frozen=True)
class Card:
    """All but the weights that is needed to use a model, or to resume its run.

    Attributes:
        kind: What the model does, such as `sign_classifier`.
        recipe: Every setting, by its flat name.
        classes: The class names, in the order of the outputs.
        preprocessing: How an image becomes the network's input.
        trained_on: The data's name and counts, for people to read.
        data_fingerprint: A hash of the data's content, the same wherever it is kept.
        parent: The `identity` of the model that training started from, if any.
    """

    kind: str
    recipe: dict[str, Any]
    classes: list[str]
    preprocessing: dict[str, Any]
    trained_on: dict[str, Any]
    data_fingerprint: str
    parent: str | None = None

    @property
    def identity(self) -> str:
        """The same for every checkpoint of a run, wherever it is moved."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def to_json(self, version: int = FORMAT_VERSION) -> str:
        fields = {"format_version": version, **dataclasses.asdict(self)}
        return json.dumps(fields, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, origin: Path) -> Self:
        with storage.versioned(text, origin, GATED_FORMAT_VERSION) as fields:
            return cls(**fields)
