"""The probe of either network for markings."""

import functools

from tsr_jax.inference.card import Card
from tsr_jax.inference.probe import Probe
from tsr_jax.markings.consistency import checker
from tsr_jax.markings.recipe import CheckerRecipe, SegmenterRecipe
from tsr_jax.markings.segmentation import segmenter
from tsr_jax.models.sequences import SequenceChecker
from tsr_jax.models.unet import UNet


def probe_of(card: Card) -> Probe:
    if card.kind == SegmenterRecipe.KIND:
        recipe = SegmenterRecipe().override(card.recipe)
        return functools.partial(segmenter.run_probe, UNet(recipe.depth, recipe.width))
    heads = CheckerRecipe().override(card.recipe).attention_heads
    return functools.partial(checker.run_probe, SequenceChecker(len(card.classes), heads))
