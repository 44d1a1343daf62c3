"""Runs an adaptation in a workdir: loads the pool, self-trains in rounds, and reports."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tsr_jax import storage
from tsr_jax.config import Config, changes
from tsr_jax.data.files import locate
from tsr_jax.data.media.image_cache import decode_all, empty_cache
from tsr_jax.data.readers import open_dataset
from tsr_jax.data.readers import unlabelled as unlabelled_reader
from tsr_jax.errors import TsrError
from tsr_jax.parallel import devices
from tsr_jax.signs.adaptation import report, rounds, supervised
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
from tsr_jax.training.workdir import Workdir

FORMAT_VERSION = 1


def run_adaptation(
    start: SignClassifier,
    unlabelled: storage.Location,
    labelled: storage.Location | None,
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
    _check_free(workdir, terms, config, recipe)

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
    with _claim(workdir, terms, config, recipe) as place:
        adapted = rounds.run(start, learner, place)
        adapted.model.stored.export(workdir.model_file)
        report.write_report(workdir, adapted)
    return adapted


def _check_free(workdir: Workdir, terms: Mapping[str, object], *configs: Config) -> None:
    """Ties a workdir to one adaptation, so that only the same command can resume it."""
    path = workdir.adaptation
    if path.exists():
        with storage.versioned(path.read_bytes(), path, FORMAT_VERSION) as stored:
            changed = changes(stored["terms"], terms, *configs)
        if changed:
            raise TsrError(
                f"{workdir.path} holds another adaptation ({changed}); repeat its command to "
                "resume, or choose a new --workdir."
            )
    elif not workdir.is_free():
        raise TsrError(
            f"{workdir.path} is not empty and holds no adaptation; choose a new --workdir."
        )


@contextlib.contextmanager
def _claim(workdir: Workdir, terms: Mapping[str, object], *configs: Config) -> Iterator[Path]:
    """Locks the workdir, and yields the rounds' folder. A pool without signs frees it again."""
    folder = workdir.path / "rounds"
    with workdir.locked():
        _check_free(workdir, terms, *configs)
        record = {"format_version": FORMAT_VERSION, "terms": terms}
        storage.write_text(workdir.adaptation, json.dumps(record, indent=2) + "\n")
        try:
            yield folder
        except rounds.NoSignsError:
            if not (folder / "1").exists():
                shutil.rmtree(folder, ignore_errors=True)
                workdir.adaptation.unlink()
            raise
