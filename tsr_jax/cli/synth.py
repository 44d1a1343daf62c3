"""Writes synthetic signs as class folders, and a contact sheet of the processes.

Example:
  tsr synth --out=samples
  tsr synth --drawings=my_drawings --out=samples --per_class=500

`tsr synth --helpfull` lists the chance of each process.
"""

from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.signs.synthesis.config import Processes

MAIN_FLAGS = ("out", *settings.ARTWORK, "per_class", "size", "seed")


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder.", values)
    settings.define_artwork(values)
    flags.DEFINE_integer("per_class", 20, "Samples of each class.", 1, 100_000, values)
    flags.DEFINE_integer("size", 48, "Their side, in pixels.", 16, 128, values)
    flags.DEFINE_integer("seed", 0, "Another seed gives other samples.", 0, 2**31 - 1, values)
    settings.define_settings(values, Processes())


def run(values: flags.FlagValues) -> int:
    require(values, "out")
    processes = Processes().override(settings.given(values, *Processes().to_dict()))
    tsr_jax.prepare_process()
    from tsr_jax.signs.synthesis.export import write_samples
    from tsr_jax.signs.synthesis.source import Artwork

    out = Path(values.out).expanduser()
    artwork = Artwork(**settings.given(values, *settings.ARTWORK))
    count = write_samples(
        out, artwork, processes, per_class=values.per_class, size=values.size, seed=values.seed
    )
    print(f"Wrote {count:,} samples under {out / 'train'}, and {out / 'contact_sheet.png'}.")
    return 0
