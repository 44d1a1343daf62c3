"""Self-learning for a network: each round labels the pool afresh, and trains on."""

import functools

import numpy as np

from tsr_jax.signs.adaptation import selection
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.learner import Learner, Look
from tsr_jax.signs.adaptation.material import Material
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import PseudoLabels
from tsr_jax.signs.adaptation.task import AdaptationTask
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.kind import SignNetworkKind
from tsr_jax.signs.least_squares import Moments
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.training.kind import Plan
from tsr_jax.training.runner import run_training
from tsr_jax.training.workdir import Workdir

_BAND_RIDGE = 1e-3
# A small pool gets short rounds, so that it is not learnt by heart at the cost of all else.
_MAX_VIEWS_OF_A_CROP, _MIN_STEPS = 16, 20


class NetworkLearner(Learner):
    def __init__(
        self,
        start: SignClassifier,
        recipe: SignRecipe,
        pool: Pool,
        material: Material,
        config: Adaptation,
    ) -> None:
        super().__init__(pool, material, config, recipe.training.seed)
        self._start, self._recipe = start, recipe
        self._taken, self._rounds = np.zeros(len(pool), bool), 0

    def prepare(self, start: Look, workdir: Workdir) -> SignClassifier | None:
        """Generated samples alone would cost the undrawn classes, so their surest crops join in."""
        material, verdicts, is_drawn = self.material, start.verdicts, self.material.is_drawn
        if material.is_known_to(start.model) or not (is_drawn.any() or material.labelled):
            return None
        surest = selection.best_of_each_class(verdicts, verdicts.lead, self.config.pool_share / 2)
        rehearsed = verdicts.taking(surest & ~is_drawn[verdicts.label], verdicts.label)
        return self._train(start.model, rehearsed, self._recipe.training.steps, workdir)

    def teach(
        self, look: Look, share: float, workdir: Workdir
    ) -> tuple[PseudoLabels, SignClassifier]:
        priority = self._priority(look.verdicts, functools.partial(self._band_widths, look))
        self._taken = selection.best_of_each_class(look.verdicts, priority, share)
        verdicts = look.verdicts.taking(self._taken, look.verdicts.label)
        crops = verdicts.acceptable.sum() + len(self.material.labelled)
        steps = self._recipe.training.steps
        enough = int(steps * self._real_share(crops, steps) / self._real_share(np.inf, steps))
        steps = max(min(steps, _MIN_STEPS), enough)
        return verdicts, self._train(look.model, verdicts, steps, workdir)

    def _real_share(self, crops: float, steps: int) -> float:
        views = _MAX_VIEWS_OF_A_CROP * crops / (steps * self._recipe.training.batch_size)
        return min(1 - self._recipe.synthesis.synthetic_share, views)

    def _band_widths(self, look: Look) -> np.ndarray:
        """Those of a linear fit to the embeddings of what is labelled so far."""
        known = (look.reference.outputs.embedding, look.labelled.outputs.embedding)
        labelled = np.concatenate([*known, look.pool.embedding[self._taken]])
        if not len(labelled):
            labelled = look.pool.embedding[look.verdicts.acceptable]
        ours, theirs = (
            np.pad(each, ((0, 0), (1, 0)), constant_values=1)
            for each in (labelled, look.pool.embedding)
        )
        return Moments.of(ours).band_widths(theirs, _BAND_RIDGE)

    def _train(
        self, parent: SignClassifier, verdicts: PseudoLabels, steps: int, workdir: Workdir
    ) -> SignClassifier:
        data, recipe = self._data(verdicts), self._recipe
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
