"""What the U-Net and the checker share as kinds of model."""

import shlex
from collections.abc import Mapping
from typing import TypeVar

from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.datasets.training_data import MarkingData
from tsr_jax.markings.recipe import MarkingRecipe
from tsr_jax.training.kind import Examples, M, NetworkKind, Options, Plan, Unsearchable

K = TypeVar("K", bound=MarkingRecipe)


class MarkingKind(NetworkKind[K, MarkingData[Examples], M]):
    """A network that learns from labelled scans and simulated roads."""

    examples, metric = "scans", "f1"
    survey_flag: str  # The flag of `tsr survey` that takes such a model.

    def inherited_settings(self, parent: M) -> Mapping[str, object]:
        return {name: parent.stored.card.recipe[name] for name in (*self.architecture, "country")}

    def preprocessing(self, plan: Plan[K], data: MarkingData[Examples]) -> Mapping[str, object]:
        return data.preprocessing

    def check(self, plan: Plan[K], data: MarkingData[Examples]) -> None:
        if plan.parent and tuple(plan.parent.card.classes) != data.classes:
            raise TsrError(f"{plan.parent.path} knows another country's lines; leave out --init.")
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
