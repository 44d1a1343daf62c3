"""The detector as a `ModelKind`. Loading a model must not wait for what training imports."""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tsr_jax.data.class_names import class_indices
from tsr_jax.detection.detector import Detector
from tsr_jax.detection.inference import tiled
from tsr_jax.detection.recipe import NAMED_BY, OWN_HEAD, DetectorRecipe
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import cluster
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.kind import evaluate_on, fixed_architecture
from tsr_jax.signs.recipe import ARTWORK, SignRecipe
from tsr_jax.storage import Location
from tsr_jax.training.kind import ModelStore, NetworkKind, Options, Plan, Scores, Unsearchable
from tsr_jax.training.runner import make_card
from tsr_jax.training.workdir import Workdir

if TYPE_CHECKING:
    from tsr_jax.detection.training.crop_sampler import Mined
    from tsr_jax.detection.training.task import DetectionTask
    from tsr_jax.detection.training.training_data import DetectionData

DetectorPlan = Plan[DetectorRecipe]
_log = logging.getLogger(__name__)


class DetectorKind(NetworkKind[DetectorRecipe, "DetectionData", Detector]):
    """A trial of a search mines no hard negatives, and is scored on its own head's names."""

    role, used_with = "a detector", "`tsr detect`"
    options = (*ARTWORK, "classifier")
    architecture, metric = ("network", "width"), "map50"

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._shipped = functools.cache(lambda name: name and SignClassifier(store.shipped(name)))

    def recognises(self, data: Location) -> bool:
        """The benchmarks of crops give each sign's box too, and are for a classifier."""
        from tsr_jax.data.boxes import has_boxes
        from tsr_jax.data.files import locate
        from tsr_jax.data.readers import benchmarks

        return has_boxes(data) and not benchmarks.splits(locate(str(data)))

    def choose_recipe(
        self, name: str | None, data: Location | None, options: Options
    ) -> str | None:
        return "detector_drawn" if name == "detector" and data is None else name

    def inherited_settings(self, parent: Detector) -> Mapping[str, object]:
        return parent.recipe.architecture.to_dict()

    def load_data(self, plan: DetectorPlan) -> "DetectionData":
        from tsr_jax.detection.training import training_data

        return training_data.load(plan)

    def preprocessing(self, plan: DetectorPlan, data: "DetectionData") -> Mapping[str, object]:
        largest_px = plan.recipe.architecture.largest_px
        return {"largest_px": largest_px, NAMED_BY: self._classifier_name(plan, data)}

    def make_task(
        self, plan: DetectorPlan, data: "DetectionData", mined: "Mined | None" = None
    ) -> "DetectionTask":
        from tsr_jax.detection.training.task import DetectionTask

        return DetectionTask(plan.recipe, data, plan.parent, mined)

    def unsearchable(self, plan: DetectorPlan, shared_warmup: bool) -> list[Unsearchable]:
        is_drawn = bool(plan.options) or plan.data is None
        return [
            *fixed_architecture(plan.recipe.architecture, bool(plan.parent), shared_warmup),
            Unsearchable({"drawings_per_crop", "unknown_share"}, not is_drawn, "needs --drawings"),
        ]

    def fit(self, plan: DetectorPlan, data: "DetectionData", workdir: Workdir) -> StoredModel:
        """Mines hard negatives with a short first run, then trains on from its weights."""
        classifier = self._shipped(self._classifier_name(plan, data))
        start, mined = self._mine(plan, data, Workdir(workdir.path / "scout"), classifier)
        task = self.make_task(dataclasses.replace(plan, parent=start), data, mined)
        best = self.fit_task(task, plan, workdir)

        def own_head_is_better() -> bool:
            """Signs may have a shipped class's name and quite another look."""
            both = (self.score_validation(Detector(best, x), data) for x in (classifier, None))
            theirs, own = (x.to_dict()["found_and_named"] for x in both)
            _log.info(
                "Rightly named on validation: %.1f%% by %s, %.1f%% by its own head. "
                "The better of the two will name the boxes.",
                *(100 * theirs, classifier.stored.path, 100 * own),
            )
            return bool(own > theirs)

        may_choose = classifier and data.can_validate and plan.recipe.classifier == "auto"
        if may_choose and cluster.broadcast_from_leader(own_head_is_better):
            return dataclasses.replace(best, calibration={**best.calibration, OWN_HEAD: 1.0})
        return best

    def load(self, stored: StoredModel, options: Options) -> Detector:
        tiled.check_code(stored)
        if (given := options.get("classifier")) == "own":
            return Detector(stored)
        if given is not None:
            return Detector(stored, SignClassifier(self._store.read(given, SignRecipe.KIND)))
        usual = None if OWN_HEAD in stored.calibration else stored.card.preprocessing[NAMED_BY]
        return Detector(stored, self._shipped(usual))

    def score_validation(self, model: Detector, data: "DetectionData") -> Scores:
        from tsr_jax.detection.evaluation import scoring

        return scoring.score(model, data.held_out, data.name, "validation")

    def evaluate(self, model: Detector, data: Location, split: str, options: Options) -> Scores:
        from tsr_jax.data.boxes import open_scenes
        from tsr_jax.detection.evaluation import scoring

        return scoring.evaluate(model, open_scenes(data), split)

    def next_commands(self, stored: StoredModel, workdir: str, given: Options) -> list[str]:
        commands = [f"tsr detect --model={workdir} PHOTO...", evaluate_on(stored, workdir, given)]
        harvest = f"tsr harvest --model={workdir} VIDEO... --out=crops"
        return commands if "data" in given else [*commands, harvest]

    def _classifier_name(self, plan: DetectorPlan, data: "DetectionData") -> str | None:
        """A classifier sees a sign at a fixed size, and so reads it better than a cell can."""
        name = plan.recipe.classifier
        if name != "auto":
            return None if name == "own" else name
        name = "signs" if data.train else "signs_drawn"
        known = self._store.shipped(name).card.classes
        return name if (class_indices(data.classes, known) >= 0).all() else None

    def _mine(
        self,
        plan: DetectorPlan,
        data: "DetectionData",
        workdir: Workdir,
        classifier: SignClassifier | None,
    ) -> "tuple[StoredModel | None, Mined | None]":
        """The weights that the main run starts from, and their false positives."""
        from tsr_jax.detection.training import mining

        recipe, config = plan.recipe, plan.recipe.training
        steps = int(recipe.scout_share * config.steps)
        if not (steps and (data.train or data.background_photos)):
            return plan.parent, None
        changes = {"steps": steps, "validations": 1, "seed": (config.seed + 1) % 2**31}
        short = dataclasses.replace(plan, recipe=recipe.override(changes))
        with workdir.claim(*make_card(self, short, data), short.recipe):
            stored = super().fit(short, dataclasses.replace(data, validation=()), workdir)
        pixels = config.steps * config.batch_size * recipe.architecture.crop_size**2
        return stored, mining.mine_hard_negatives(Detector(stored, classifier), data, pixels)


make_kind = DetectorKind
