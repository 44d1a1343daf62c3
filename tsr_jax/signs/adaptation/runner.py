"""Runs an adaptation in a workdir: loads the pool, self-trains in rounds, and reports."""

import os

from tsr_jax.data.files import locate
from tsr_jax.data.media.image_cache import decode_all, empty_cache
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.readers import unlabelled as unlabelled_reader
from tsr_jax.errors import TsrError
from tsr_jax.parallel import devices
from tsr_jax.signs.adaptation import record, report, rounds, supervised
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.learner import Learner
from tsr_jax.signs.adaptation.network import NetworkLearner
from tsr_jax.signs.adaptation.polynomial import PolynomialLearner
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.recipe import KEPT_BY_ADAPTING, NETWORK_DEFAULTS, POLYNOMIAL_DEFAULTS
from tsr_jax.signs.artwork import own_artwork, take_artwork
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.storage import Location
from tsr_jax.training.workdir import Workdir


def run_adaptation(
    start: SignClassifier,
    unlabelled: Location,
    labelled: Location | None,
    workdir: Workdir,
    settings: dict[str, object],
) -> rounds.Adapted:
    paths = take_artwork(settings)
    if "names" in paths and "drawings" not in paths:
        raise TsrError("--names is for drawings; give --drawings too.")
    if fixed := settings.keys() & KEPT_BY_ADAPTING:
        raise TsrError(f"Adapting keeps the model's {', '.join(sorted(fixed))}; leave that out.")
    defaults = NETWORK_DEFAULTS if isinstance(start.recipe, SignRecipe) else POLYNOMIAL_DEFAULTS
    settings = {**defaults, **settings}
    own = {name: settings.pop(name) for name in Adaptation().to_dict() if name in settings}
    config, recipe = Adaptation().override(own), start.recipe.override(settings)
    if isinstance(recipe, SignRecipe):
        devices.check_batch_size(recipe.training.batch_size)
        if not recipe.synthesis.unknown_share:
            raise TsrError("--unknown_share must be above 0: it is how garbage gets refused.")
    terms = {"model": f"{start.stored.card.identity}@{start.stored.step}", **config.terms()}
    terms |= recipe.terms()
    record.check_free(workdir, terms, config, recipe)

    size, name = start.preprocessing.stored_size, os.fspath(unlabelled)
    checked, reviewed = empty_cache(size), []
    if labelled:
        checked = decode_all(open_dataset(labelled).read("train"), size)
        reviewed = [] if os.fspath(labelled).startswith("tfds:") else [locate(os.fspath(labelled))]
    listing = unlabelled_reader.read(locate(name), *reviewed)
    pool = Pool.of(name, decode_all(listing, size), checked)
    is_given = "drawings" in paths
    artwork = Artwork(**paths if is_given else own_artwork(start.stored) | paths)
    known = supervised.gather(start, artwork, checked, recipe.processes, is_given=is_given)
    learner: Learner = (
        NetworkLearner(start, recipe, pool, known, config)
        if isinstance(recipe, SignRecipe)
        else PolynomialLearner(recipe, pool, known, config)
    )
    terms |= {"pool": pool.fingerprint(), "teaching": known.fingerprint()[:16]}
    with record.claim(workdir, terms, config, recipe) as place:
        adapted = rounds.run(start, learner, place)
        adapted.model.stored.export(workdir.model_file)
        report.write_report(workdir, adapted)
    return adapted
