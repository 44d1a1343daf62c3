"""Sign classifiers as a `ModelKind`. Loading a model must not wait for what training imports."""

import dataclasses
import os
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.signs.classifier import C, SignClassifier
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import ARTWORK, HeadConfig, SignRecipe
from tsr_jax.storage import Location
from tsr_jax.training.kind import ModelKind, NetworkKind, Options, Plan, Scores, Unsearchable

if TYPE_CHECKING:
    from tsr_jax.signs.task import SignTask
    from tsr_jax.signs.training_data import SignData


class ClassifierKind(ModelKind[C, "SignData", SignClassifier]):
    """What the network and the polynomial share."""

    role = "a classifier of crops"
    used_with = "`tsr predict`, or as the --classifier of --model=detector"
    options = ARTWORK

    def load_data(self, plan: Plan[C]) -> "SignData":
        from tsr_jax.signs import training_data

        return training_data.load(plan, preprocessing_of(plan))

    def preprocessing(self, plan: Plan[C], data: "SignData") -> Mapping[str, object]:
        return dataclasses.asdict(preprocessing_of(plan))

    def load(self, stored: StoredModel, options: Options) -> SignClassifier:
        return SignClassifier(stored)

    def score_validation(self, model: SignClassifier, data: "SignData") -> Scores:
        from tsr_jax.signs.evaluation import scoring

        split = "synthetic validation" if data.synthetic_validation else "validation"
        return scoring.score(model, data.validation, data.name, split)

    def evaluate(
        self, model: SignClassifier, data: Location, split: str, options: Options
    ) -> Scores:
        from tsr_jax.data.boxes import has_boxes
        from tsr_jax.data.readers import open_dataset
        from tsr_jax.signs.evaluation import scoring

        try:
            return scoring.evaluate(model, open_dataset(data), split)
        except TsrError as error:
            if has_boxes(data):
                raise TsrError(
                    f"{data} holds scenes with boxes, and {model.stored.path} names crops; "
                    f"try --model=detector --classifier={model.stored.path}."
                ) from error
            raise

    def next_commands(self, stored: StoredModel, workdir: str, given: Options) -> list[str]:
        commands = [f"tsr predict --model={workdir} PHOTO...", evaluate_on(stored, workdir, given)]
        if "data" in given:
            return commands
        if "drawings" in given:
            adapt = f"tsr adapt --model={workdir} --unlabelled=CROPS --workdir=runs/adapted"
            return [*commands, adapt]
        return [*commands, "tsr train --drawings=YOUR_DRAWINGS --workdir=runs/mine"]


class SignNetworkKind(
    ClassifierKind[SignRecipe], NetworkKind[SignRecipe, "SignData", SignClassifier]
):
    metric = "accuracy"
    architecture = ("network", "width", "image_size", "view_share")
    data_settings = ("image_size",)

    def choose_recipe(self, name: str | None, data: Location | None, options: Options) -> str:
        return name or ("drawings" if options else "demo" if data is None else "signs")

    def inherited_settings(self, parent: SignClassifier) -> Mapping[str, object]:
        return parent.network_recipe.architecture.to_dict()

    def make_task(self, plan: Plan[SignRecipe], data: "SignData") -> "SignTask":
        from tsr_jax.signs.synthesis.task import SyntheticTask
        from tsr_jax.signs.task import SignTask

        task = SyntheticTask if data.synthetic else SignTask
        return task(plan.recipe, preprocessing_of(plan), data, plan.parent)

    def unsearchable(self, plan: Plan[SignRecipe], shared_warmup: bool) -> list[Unsearchable]:
        recipe, has_data = plan.recipe, plan.data is not None
        for_photos = {"synthetic_share", *recipe.augmentation.to_dict()}
        is_drawn = bool(plan.options) or not has_data
        return [
            *fixed_architecture(recipe.architecture, bool(plan.parent), shared_warmup),
            Unsearchable(recipe.synthesis.to_dict(), not is_drawn, "needs --drawings"),
            Unsearchable(for_photos, not has_data, "needs --data"),
        ]


def make_kind(store: object) -> SignNetworkKind:
    return SignNetworkKind()


def preprocessing_of(plan: Plan[C]) -> Preprocessing:
    if plan.parent:
        return Preprocessing(**plan.parent.card.preprocessing)
    if isinstance(plan.recipe, SignRecipe):
        return Preprocessing.of(plan.recipe.architecture)
    return Preprocessing.grey(plan.recipe.view_share)


def fixed_architecture(
    config: HeadConfig, has_parent: bool, shared_warmup: bool
) -> list[Unsearchable]:
    shape = config.to_dict().keys() - {"logit_scale"}
    return [
        Unsearchable({"m1", "m2", "logit_scale"}, config.head != "angular", "needs --head=angular"),
        Unsearchable(shape, has_parent, "is fixed by --init"),
        Unsearchable(shape, shared_warmup, "needs --shared_warmup=0"),
    ]


def evaluate_on(stored: StoredModel, workdir: str, given: Options) -> str:
    """The command that scores a model on its data's test split, or on what its run held out."""
    data, trained_on = "LABELLED_PHOTOS", stored.card.trained_on
    if "data" in given:
        is_held_out = not trained_on["has_test_split"] and trained_on["validation_images"]
        data = shlex.quote(os.fspath(given["data"])) + " --split=validation" * bool(is_held_out)
    return f"tsr evaluate --model={workdir} --data={data} --out={workdir}/report"
