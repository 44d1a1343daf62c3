"""Writes synthetic signs as class folders, or synthetic scenes with COCO boxes.

Example:
  tsr synth --out=samples
  tsr synth --drawings=my_drawings --out=samples --per_class=500
  tsr synth --scenes=100 --backgrounds=photos --out=scenes

`tsr synth --helpfull` lists the chance of each process.
"""

from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.signs.synthesis.config import Processes

MAIN_FLAGS = ("out", *settings.ARTWORK, "per_class", "scenes", "size", "seed")
_LARGEST_SIGN_PX = 128


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder.", values)
    settings.define_artwork(values)
    flags.DEFINE_integer("per_class", 20, "Samples of each class.", 1, 100_000, values)
    flags.DEFINE_integer("scenes", None, "Writes this many scenes instead.", 1, 99_999, values)
    flags.DEFINE_integer("size", None, "Their side: 48 px, or 256 for scenes.", 16, 1280, values)
    flags.DEFINE_integer("seed", 0, "Another seed gives other samples.", 0, 2**31 - 1, values)
    settings.define_settings(values, Processes())


def run(values: flags.FlagValues) -> int:
    require(values, "out")
    processes = Processes().override(settings.given(values, *Processes().to_dict()))
    tsr_jax.prepare_process()
    from tsr_jax.outputs import guard
    from tsr_jax.signs.synthesis.export import write_samples
    from tsr_jax.signs.synthesis.source import Artwork

    out = Path(values.out).expanduser()
    artwork = Artwork(**settings.given(values, *settings.ARTWORK))
    terms = {name: values[name].value for name in values if name != "out"}
    claimed = guard.claim(out, "synth", terms, keep_record=False)
    if values.scenes:
        from tsr_jax.detection.training.synthetic_scenes import write_scenes

        if unused := settings.given(values, "per_class", *processes.to_dict()):
            raise flags.Error(f"--{next(iter(unused))} is for signs, not for --scenes")
        with claimed as output:
            options = {"count": values.scenes, "size": values.size or 256, "seed": values.seed}
            count = write_scenes(output.staging, artwork, **options)
        print(f"Wrote {values.scenes:,} scenes with {count:,} boxes in {out}.")
        return 0
    if (size := values.size or 48) > _LARGEST_SIGN_PX:
        raise flags.Error(f"The --size of a sign is at most {_LARGEST_SIGN_PX}")
    with claimed as output:
        options = {"per_class": values.per_class, "size": size, "seed": values.seed}
        count = write_samples(output.staging, artwork, processes, **options)
    print(f"Wrote {count:,} samples under {out / 'train'}, and {out / 'contact_sheet.png'}.")
    return 0
