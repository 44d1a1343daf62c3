"""Proposes meanings for drawings that are named by code, as CSV for --names.

Example:
  tsr names --drawings=drawings/BE > names.csv
  tsr train --drawings=drawings/BE --names=names.csv --data=btsc --workdir=runs/be

The names are a model's guesses: check them. A code without a name stays a class of its own.
"""

import logging

from absl import flags

import tsr_jax
from tsr_jax.cli.output import csv_printer
from tsr_jax.cli.required import require

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("drawings", None, "A folder of CODE.svg or CODE.png.", values)
    flags.DEFINE_string("model", "signs_drawn", "The model whose class names to use.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "drawings")
    tsr_jax.prepare_process()
    from tsr_jax.jobs.loading import load_classifier
    from tsr_jax.signs.naming import propose_names

    proposals = list(propose_names(load_classifier(values.model), values.drawings))
    print_row = csv_printer("code", "name", "guess", "confidence")
    for proposal in proposals:
        print_row(*proposal)
    named = sum(bool(proposal.name) for proposal in proposals)
    _log.info("Named %d of %d codes. Check them before you train.", named, len(proposals))
    return 0
