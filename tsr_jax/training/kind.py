"""What a kind of model tells the runner, so that it can be trained, tuned, loaded and evaluated.

A kind is a package with two modules, named in `jobs/registry.py`: `recipe` has its `RECIPES` and
imports no NumPy or JAX, since `--help` reads it; `kind` has `make_kind(store)`.
"""

import abc
import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.storage import Location
from tsr_jax.training.config import NetworkRecipe, Recipe
from tsr_jax.training.restore import read_model
from tsr_jax.training.task import Task
from tsr_jax.training.workdir import Workdir

Examples = TypeVar("Examples", bound=Sized)
R = TypeVar("R", bound=Recipe)
N = TypeVar("N", bound=NetworkRecipe)
D = TypeVar("D", bound="TrainingData[Any]")
M = TypeVar("M", bound="Model")
# The files and models that the user named beside the data, by flag, such as `drawings`.
Options = Mapping[str, Location]


class Model(Protocol):
    """A trained model. What it can do depends on its kind."""

    stored: StoredModel


class Scores(Protocol):
    """The result of an evaluation."""

    @property
    def model(self) -> StoredModel: ...

    def to_dict(self) -> dict[str, Any]:
        """What `tsr evaluate --json` prints. A `seen` in it counts leaked examples."""

    def summary(self) -> Iterable[str]:
        """The lines that `tsr evaluate` prints."""

    def write_report(self, path: Path) -> None: ...


class ModelStore(NamedTuple):
    """Opens the other models that a kind works with, as a detector does with a classifier.

    Attributes:
        read: Takes a user's model and a kind's name, and refuses a model with another role.
        shipped: Takes a shipped model's name.
    """

    read: Callable[[Location, str], StoredModel]
    shipped: Callable[[str], StoredModel]


class Unsearchable(NamedTuple):
    """Settings that `tune` refuses if the reason applies. The reason follows "it"."""

    names: Collection[str]
    applies: bool
    reason: str


@dataclasses.dataclass(frozen=True)
class Plan(Generic[R]):
    """What a run is asked to do, before any data is loaded.

    Attributes:
        data: The user's `--data`, which may be missing.
        parent: The model to fine-tune.
        resumed: The workdir of the run that is resumed.
        resumed_fingerprint: The start of the data fingerprint of that run, or of a resumed search.
    """

    recipe: R
    data: Location | None = None
    options: Options = dataclasses.field(default_factory=dict)
    parent: StoredModel | None = None
    resumed: Workdir | None = None
    resumed_fingerprint: str = ""


@dataclasses.dataclass(frozen=True)
class TrainingData(abc.ABC, Generic[Examples]):
    """The examples of a run. A kind's subclass adds whatever else its task needs."""

    name: str
    classes: tuple[str, ...]
    train: Examples
    validation: Examples
    has_test_split: bool = False

    @abc.abstractmethod
    def fingerprint(self) -> str:
        """A hash of the content, the same wherever it is kept. A run resumes only on the same."""

    @abc.abstractmethod
    def digests(self) -> dict[str, np.ndarray]:
        """A uint64 for each example in `train` and in `validation`, to detect leakage later."""

    def seen_with(self, parent: StoredModel | None) -> dict[str, np.ndarray]:
        """The digests, with those that a parent was trained on."""
        own = self.digests()
        inherited = parent.seen["train"] if parent else own["train"]
        return own | {"train": np.union1d(own["train"], inherited)}

    @property
    def can_validate(self) -> bool:
        return len(self.validation) > 0

    def summary(self) -> dict[str, object]:
        """The card's `trained_on`."""
        return {"data": self.name, "has_test_split": self.has_test_split}


class ModelKind(Protocol[R, D, M]):
    """A kind of model, with its recipe, data and model types. Subclass it for the defaults.

    Attributes:
        role: What it is, as in "this needs a detector". Kinds that load to one class share it.
        used_with: The commands or flags that take it, for a message.
        examples: What its data is made of, in the plural.
        options: The flags of `Options` that it takes.
        architecture: The settings that must equal those of the model that is fine-tuned.
        default_model: The shipped model that `tsr evaluate` takes for data that it recognises.
    """

    role: str
    used_with: str
    examples: str = "images"
    options: Collection[str] = ()
    architecture: Collection[str] = ()
    default_model: str | None = None

    def recognises(self, data: Location) -> bool:
        """Whether this kind is trained on that data when no recipe is named."""
        return False

    def choose_recipe(
        self, name: str | None, data: Location | None, options: Options
    ) -> str | None:
        """The recipe to use, given the one that the user named. `None` is the kind's first."""
        return name

    def inherited_settings(self, parent: M) -> Mapping[str, object]:
        """The settings to take from an `--init` model. `fit` must then start from `plan.parent`."""
        raise TsrError(f"There is no fine-tuning for {self.role}; leave out --init.")

    @abc.abstractmethod
    def load_data(self, plan: Plan[R]) -> D:
        """Reads the training and validation examples, and never the test split."""

    def preprocessing(self, plan: Plan[R], data: D) -> Mapping[str, object]:
        """The card's `preprocessing`."""
        return {}

    def check(self, plan: Plan[R], data: D) -> None:
        """Refuses a run that cannot work, before anything is written."""
        return

    @abc.abstractmethod
    def fit(self, plan: Plan[R], data: D, workdir: Workdir) -> StoredModel:
        """Trains or resumes in a claimed workdir, in every process, and gives the best weights."""

    @abc.abstractmethod
    def load(self, stored: StoredModel, options: Options) -> M:
        """If the task has a `run_probe`, this gives it to `stored.check_code`."""

    def score_validation(self, model: M, data: D) -> Scores | None:
        """The scores that a finished run reports, if any."""
        return None

    @abc.abstractmethod
    def evaluate(self, model: M, data: Location, split: str, options: Options) -> Scores: ...

    def next_commands(self, stored: StoredModel, workdir: str, given: Options) -> Sequence[str]:
        """What to suggest after training, the use of the model first. `given` includes `data`."""
        return [f"tsr evaluate --model={workdir} --data=LABELLED_DATA"]


class NetworkKind(ModelKind[N, D, M]):
    """A kind that is fitted by the training loop, and so can be tuned.

    Attributes:
        metric: The validation metric that a search raises, from 0 to 1.
        data_settings: The searchable settings on which `load_data` depends.
    """

    metric: str
    data_settings: Collection[str] = ()

    @abc.abstractmethod
    def make_task(self, plan: Plan[N], data: D) -> Task:
        """Compiles nothing, since a search makes one for each trial."""

    def unsearchable(self, plan: Plan[N], shared_warmup: bool) -> Iterable[Unsearchable]:
        """The settings that would change nothing here, or that the start of a trial fixes."""
        return ()

    def check(self, plan: Plan[N], data: D) -> None:
        from tsr_jax.training import optimizers

        optimizers.check_freeze(plan.recipe.training, self.make_task(plan, data).fresh)

    def fit(self, plan: Plan[N], data: D, workdir: Workdir) -> StoredModel:
        return self.fit_task(self.make_task(plan, data), plan, workdir)

    def fit_task(self, task: Task, plan: Plan[N], workdir: Workdir) -> StoredModel:
        from tsr_jax.training import loop  # Orbax is slow to import, and `load` needs none.

        loop.fit(task, plan.recipe.training, workdir, task.run_probe)
        return read_model(workdir.path)


AnyKind = ModelKind[Any, Any, Any]
