"""What the U-Net and the checker share as kinds of model."""

import abc
import shlex
from collections.abc import Mapping
from typing import TypeVar

from tsr_jax.config import changes
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.inference.probe import Probe
from tsr_jax.markings.datasets.training_data import MarkingData
from tsr_jax.markings.recipe import MarkingRecipe
from tsr_jax.training.kind import Examples, M, NetworkKind, Options, Plan, Unsearchable

K = TypeVar("K", bound=MarkingRecipe)


class MarkingKind(NetworkKind[K, MarkingData[Examples], M]):
    """A network that learns from labelled scans and simulated roads.

    Attributes:
        architecture: The settings that shape the network.
        survey_flag: The flag of `tsr survey` that takes such a model.
    """

    examples, metric = "scans", "f1"
    architecture: tuple[str, ...]
    survey_flag: str

    @abc.abstractmethod
    def probe(self, stored: StoredModel) -> Probe: ...

    def check_code(self, stored: StoredModel) -> None:
        stored.check_code(self.probe(stored))

    def inherited_settings(self, parent: StoredModel) -> Mapping[str, object]:
        self.check_code(parent)
        return {name: parent.card.recipe[name] for name in (*self.architecture, "country")}

    def preprocessing(self, plan: Plan[K], data: MarkingData[Examples]) -> Mapping[str, object]:
        return data.preprocessing

    def check(self, plan: Plan[K], data: MarkingData[Examples]) -> None:
        if parent := plan.parent:
            shape = {name: plan.recipe.to_dict()[name] for name in self.architecture}
            if changed := changes(parent.card.recipe, shape):
                raise TsrError(f"{parent.path} has {changed}; leave out that flag.")
            if tuple(parent.card.classes) != data.classes:
                raise TsrError(f"{parent.path} knows another country's lines; leave out --init.")
        super().check(plan, data)

    def unsearchable(self, plan: Plan[K], shared_warmup: bool) -> list[Unsearchable]:
        is_fixed = bool(plan.parent) or shared_warmup
        return [
            Unsearchable(self.architecture, is_fixed, "is fixed by --init or a shared warm-up"),
            Unsearchable({"simulated_share"}, not plan.data, "needs --data"),
        ]

    def next_commands(self, stored: StoredModel, workdir: str, given: Options) -> list[str]:
        trained_on = stored.card.trained_on
        data = shlex.quote(trained_on["data"]) if trained_on["has_test_split"] else "LABELLED_SCANS"
        return [
            f"tsr survey --{self.survey_flag}={workdir} SCAN... --out=report",
            f"tsr evaluate --model={workdir} --data={data} --out={workdir}/report",
        ]
