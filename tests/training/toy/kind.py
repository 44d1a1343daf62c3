"""A whole kind of model: a line through the origin, fitted to the `x y` rows of a .points file."""

import dataclasses
import hashlib

import jax.numpy as jnp
import numpy as np

from tsr_jax.data.batches import shuffled_batches
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.training.kind import NetworkKind, TrainingData
from tsr_jax.training.task import Loss, Task, Validation


def predict(variables, x):
    return variables["params"]["slope"] * x


def run_probe(variables):
    return predict(variables, np.linspace(-1, 1, 5))


def squared_error(variables, points):
    return ((predict(variables, points[:, 0]) - points[:, 1]) ** 2).mean()


class Points(TrainingData):
    def fingerprint(self):
        return hashlib.sha256(self.train.tobytes() + self.validation.tobytes()).hexdigest()

    def digests(self):
        return {x: getattr(self, x).view(np.uint64).ravel() for x in ("train", "validation")}


class LineTask(Task):
    def __init__(self, plan, data):
        self.l2, self.parent, self.data = plan.recipe.l2, plan.parent, data
        self.run_probe = run_probe

    @property
    def constants(self):
        return np.float32(self.l2)

    def init(self, key):
        return self.parent.variables if self.parent else {"params": {"slope": jnp.zeros(())}}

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

    def write_report(self, path):
        path.write_text(f"<p>{next(self.summary())}")


class LineKind(NetworkKind):
    role, used_with, examples, metric = "a line", "`tsr evaluate`", "points", "fit"

    def recognises(self, data):
        return str(data).endswith(".points")

    def inherited_settings(self, parent):
        return {}

    def load_data(self, plan):
        points = np.loadtxt(plan.data, np.float32)
        return Points(str(plan.data), (), points[::2].copy(), points[1::2].copy())

    def make_task(self, plan, data):
        return LineTask(plan, data)

    def load(self, stored, options):
        stored.check_code(run_probe)
        return Line(stored)

    def evaluate(self, model, data, split, options):
        error = squared_error(model.stored.variables, np.loadtxt(data))
        return LineScores(model.stored, float(error))


def make_kind(store):
    return LineKind()
