"""Detection, as the subject of a search."""

from collections.abc import Iterable
from typing import Any

from tsr_jax.detection import train
from tsr_jax.detection.inference.detector import Detector
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training.task import DetectionTask
from tsr_jax.errors import TsrError
from tsr_jax.signs.tuning import reasons_of_any_network
from tsr_jax.training.tuning import refuse_for
from tsr_jax.training.workdir import Workdir


def check_searchable(plan: train.Plan, names: Iterable[str], *, shared_warmup: bool) -> None:
    drawn = ({"drawings_per_crop", "unknown_share"}, not plan.artwork, "needs --drawings")
    shared = reasons_of_any_network(plan.recipe.architecture, bool(plan.parent), shared_warmup)
    refuse_for(names, [*shared, drawn])


class DetectionSubject:
    """A trial has no scout, and is scored on the names that its own head gives."""

    metric = "map50"

    def __init__(self, plan: train.Plan) -> None:
        self._plan, self.data = plan, train.load_data(plan)
        if not any(x.scene.labels for x in self.data.validation):
            raise TsrError(
                f"{self.data.name} gives no validation boxes to compare trials on; "
                "add labelled scenes with --data, or raise --validation_share."
            )
        self.task(plan.recipe)

    def identity(self) -> dict[str, Any]:
        parent = self._plan.parent
        return {"data": self.data.fingerprint()[:16], "init": parent and parent.card.identity}

    def task(self, recipe: DetectorRecipe) -> DetectionTask:
        return train.make_task(recipe, self.data, self._plan.parent)

    def train(self, recipe: DetectorRecipe, workdir: Workdir) -> Detector:
        return train.run(self._plan._replace(recipe=recipe), self.data, workdir)
