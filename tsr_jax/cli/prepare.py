"""Prepares a local copy of GTSRB, BTSC or TSRD for TensorFlow Datasets.

Example:
  tsr prepare --name=gtsrb --data=downloads/GTSRB
  tsr train --data=tfds:gtsrb --workdir=runs/de

It is written under $TFDS_DATA_DIR, or ~/tensorflow_datasets.
"""

import contextlib
import sys

from absl import flags

from tsr_jax.cli.required import require


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("name", None, "gtsrb, btsc or tsrd.", values)
    flags.DEFINE_string("data", None, "The folder where it is unpacked.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "name", "data")
    from tsr_jax.data.files import locate
    from tsr_jax.data.tfds.builders import prepare

    with contextlib.redirect_stdout(sys.stderr):  # TFDS prints its progress.
        folder = prepare(values.name.lower(), locate(values.data))
    print(folder)
    return 0
