"""Compares models fairly: each pair on the classes that it shares, over several data sets.

Example:
  tsr compare --models=runs/de,signs_drawn --data=gtsrb,btsc,tsrd --out=runs/compared

It writes report.html, with heat maps, and the same figures as CSV.
"""

import itertools

from absl import flags

import tsr_jax
from tsr_jax.cli.required import require


def define_flags(values: flags.FlagValues) -> None:
    for name, description in {
        "models": "Two or more workdirs, model files or shipped models, with commas.",
        "data": "Labelled data sets, with commas.",
        "classes": "The only classes to score on, with commas.",
    }.items():
        flags.DEFINE_list(name, None, description, values)
    flags.DEFINE_string("split", "test", "test, validation or train, of data with splits.", values)
    flags.DEFINE_string("out", None, "A folder for the report.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "models", "data", "out")
    tsr_jax.prepare_process()
    models, data, classes = (
        list(filter(None, values[name].value or ())) for name in ("models", "data", "classes")
    )
    result = tsr_jax.compare(models, data, split=values.split, classes=classes, out=values.out)
    for model, rival in itertools.combinations(result.wins(), 2):
        if pair := result.pairs[model, rival]:
            verdict = "real" if pair.difference.is_real else "unproven"
            print(
                f"{model} {pair.score:.2%}, {rival} {pair.rival_score:.2%}, on "
                f"{pair.classes} classes. The difference is {verdict}."
            )
        else:
            print(f"{model} and {rival} share no class that the data shows.")
    print(f"The report is {values.out}/report.html.")
    return 0
