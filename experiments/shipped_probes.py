"""Records the probe output of each shipped model whose file does not hold one.

    python -m experiments.shipped_probes

Run it only with the code that the models were trained with. A rebuilt model holds its own.
"""

import functools
import json
from collections.abc import Sequence

from absl import app

from tsr_jax import storage
from tsr_jax.detection.inference import tiled
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.inference import probe
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.jobs import loading
from tsr_jax.markings.consistency import checker
from tsr_jax.markings.consistency.recipe import CheckerRecipe
from tsr_jax.markings.segmentation import segmenter
from tsr_jax.markings.segmentation.recipe import SegmenterRecipe
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.training.restore import read_model


def output_of(stored: StoredModel) -> probe.ProbeOutput:
    card, variables = stored.card, stored.variables
    if card.kind == DetectorRecipe.KIND:
        return probe.record(functools.partial(tiled.run_probe, tiled.model_of(card), variables))
    if card.kind == SegmenterRecipe.KIND:
        return probe.record(
            lambda: segmenter.run_probe(segmenter.Segmenter(stored).network, variables)
        )
    if card.kind == CheckerRecipe.KIND:
        return probe.record(lambda: checker.run_probe(checker.Checker(stored).network, variables))
    return probe.record(SignClassifier(stored).run_probe)


def main(_: Sequence[str]) -> None:
    models = map(read_model, sorted(loading.SHIPPED_PROBES.parent.glob("*.safetensors")))
    outputs = {
        x.digest(): [[float(f"{value:.6g}") for value in row] for row in output_of(x)]
        for x in models
        if not x.probe_output
    }
    storage.write_text(loading.SHIPPED_PROBES, json.dumps(outputs, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    app.run(main)
