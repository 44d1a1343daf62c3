"""A whole kind of model: a line through the origin, fitted to the `x y` rows of a .points file."""

import dataclasses
import hashlib

import jax.numpy as jnp
import numpy as np

from tsr_jax.data.batches import shuffled_batches
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.training.kind import NetworkKind, TrainingData
from tsr_jax.training.task import Loss, Task, Validation


def squared_error(variables, points):
    return ((variables["params"]["slope"] * points[:, 0] - points[:, 1]) ** 2).mean()


class Points(TrainingData):
    can_validate = True

    def fingerprint(self):
        return hashlib.sha256(self.train.tobytes() + self.validation.tobytes()).hexdigest()

    def digests(self):
        return {x: getattr(self, x).view(np.uint64).ravel() for x in ("train", "validation")}


class LineTask(Task):
    def __init__(self, plan, data):
        self.ridge, self.data = plan.recipe.ridge, data

    @property
    def constants(self):
        return np.float32(self.ridge)

    def init(self, key):
        return {"params": {"slope": jnp.zeros(())}}

    def batches(self, spec):
        return shuffled_batches(len(self.data.train), self.data.train.__getitem__, spec)

    def augment(self, key, point, ridge):
        return point

    def loss(self, variables, points, key, mode, ridge):
        penalty = ridge * variables["params"]["slope"] ** 2
        return Loss(squared_error(variables, points) + penalty, {}, {})

    def validate(self, variables):
        fit = 1 / (1 + float(squared_error(variables, self.data.validation)))
        return Validation({"fit": fit}, (fit,))


@dataclasses.dataclass
class Line:
    stored: StoredModel


@dataclasses.dataclass
class LineScores:
    model: StoredModel
    mse: float

    def to_dict(self):
        return {"mse": self.mse}

    def summary(self):
        yield f"Mean squared error {self.mse:.2f}."


class LineKind(NetworkKind):
    role, used_with, examples, metric = "a line", "`tsr evaluate`", "points", "fit"

    def recognises(self, data):
        return str(data).endswith(".points")

    def load_data(self, plan):
        points = np.loadtxt(plan.data, np.float32)
        return Points(str(plan.data), (), points[::2].copy(), points[1::2].copy())

    def make_task(self, plan, data):
        return LineTask(plan, data)

    def load(self, stored, options):
        return Line(stored)

    def evaluate(self, model, data, split, options):
        error = squared_error(model.stored.variables, np.loadtxt(data))
        return LineScores(model.stored, float(error))


def make_kind(store):
    return LineKind()
