"""Self-training of a network: each round pseudo-labels the pool afresh, and fine-tunes on it."""

import functools

import numpy as np

from tsr_jax.signs.adaptation import selection
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.learner import Learner, PoolOutputs
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import PseudoLabels
from tsr_jax.signs.adaptation.supervised import SupervisedData
from tsr_jax.signs.adaptation.task import AdaptationTask
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.kind import SignNetworkKind
from tsr_jax.signs.least_squares import Moments
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.training.kind import Plan
from tsr_jax.training.runner import run_training
from tsr_jax.training.workdir import Workdir

_BAND_RIDGE = 1e-3
# A small pool gets short rounds, so that it is not overfitted.
_MAX_VIEWS_OF_A_CROP, _MIN_STEPS = 16, 20


class NetworkLearner(Learner):
    def __init__(
        self,
        start: SignClassifier,
        recipe: SignRecipe,
        pool: Pool,
        supervised: SupervisedData,
        config: Adaptation,
    ) -> None:
        super().__init__(pool, supervised, config, recipe.training.seed)
        self._start, self._recipe = start, recipe
        self._taken, self._rounds = np.zeros(len(pool), bool), 0

    def train_supervised(self, start: PoolOutputs, workdir: Workdir) -> SignClassifier | None:
        """Replays confident crops of undrawn classes, which the drawings alone would erase."""
        supervised, pseudo, model = self.supervised, start.pseudo_labels, start.model
        is_drawn = supervised.is_drawn
        is_known = supervised.classes == model.classes and supervised.was_drawn_for(model)
        if not supervised.labelled and (is_known or not is_drawn.any()):
            return None
        confident = selection.top_per_class(pseudo, pseudo.margin, self.config.pool_share / 2)
        replayed = pseudo.with_taken(confident & ~is_drawn[pseudo.label], pseudo.label)
        return self._train(model, replayed, self._recipe.training.steps, workdir)

    def train_student(
        self, teacher: PoolOutputs, share: float, workdir: Workdir
    ) -> tuple[PseudoLabels, SignClassifier]:
        pseudo = teacher.pseudo_labels
        priority = self._priority(pseudo, functools.partial(self._band_widths, teacher))
        self._taken = selection.top_per_class(pseudo, priority, share)
        pseudo = pseudo.with_taken(self._taken, pseudo.label)
        crops = pseudo.acceptable.sum() + len(self.supervised.labelled)
        steps = self._recipe.training.steps
        enough = int(steps * self._real_share(crops, steps) / self._real_share(np.inf, steps))
        steps = max(min(steps, _MIN_STEPS), enough)
        return pseudo, self._train(teacher.model, pseudo, steps, workdir)

    def _real_share(self, crops: float, steps: int) -> float:
        views = _MAX_VIEWS_OF_A_CROP * crops / (steps * self._recipe.training.batch_size)
        return min(1 - self._recipe.synthesis.synthetic_share, views)

    def _band_widths(self, teacher: PoolOutputs) -> np.ndarray:
        """The confidence bands of a linear fit to the embeddings of what is labelled so far."""
        known = (teacher.reference.outputs.embedding, teacher.labelled.outputs.embedding)
        labelled = np.concatenate([*known, teacher.pool.embedding[self._taken]])
        if not len(labelled):
            labelled = teacher.pool.embedding[teacher.pseudo_labels.acceptable]
        ours, theirs = (
            np.pad(each, ((0, 0), (1, 0)), constant_values=1)
            for each in (labelled, teacher.pool.embedding)
        )
        return Moments.of(ours).band_widths(theirs, _BAND_RIDGE)

    def _train(
        self, parent: SignClassifier, pseudo: PseudoLabels, steps: int, workdir: Workdir
    ) -> SignClassifier:
        data, recipe = self._data(pseudo), self._recipe
        self._rounds += 1
        changes = {
            "steps": steps,
            "seed": (recipe.training.seed + self._rounds) % 2**31,
            "synthetic_share": 1 - max(0.01, self._real_share(len(data.train), steps)),
        }
        plan = Plan(recipe.override(changes), parent=parent.stored)
        task = AdaptationTask(plan.recipe, data, parent, self._start)
        kind = SignNetworkKind()
        return run_training(kind, plan, workdir, data, lambda: kind.fit_task(task, plan, workdir))
