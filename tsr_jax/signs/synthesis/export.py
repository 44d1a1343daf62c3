"""Writes synthetic samples as class folders, with a contact sheet of the processes."""

from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from tsr_jax.data.class_names import distinct_classes
from tsr_jax.errors import TsrError
from tsr_jax.report.sheet import contact_sheet
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.samples import SignSampler, balanced_drawings
from tsr_jax.signs.synthesis.source import Artwork, Source, assemble

_SHEET_COLUMNS = 16


def write_samples(
    out: Path, artwork: Artwork, processes: Processes, *, per_class: int, size: int, seed: int
) -> int:
    """Writes `out/train/CLASS/N.png` and `out/contact_sheet.png`, and returns the count."""
    drawn = artwork.load_drawings(size)
    classes = distinct_classes(drawn.labels)
    for name in classes:
        if name.startswith(".") or Path(name).name != name:
            raise TsrError(f"The class {name} cannot be a folder's name; rename it in --names.")
    source = assemble(artwork, drawn, classes)
    sampler = SignSampler(source, size)
    drawings = balanced_drawings(source, per_class, seed)
    samples = tqdm(sampler(drawings, processes, seed), "Drawing", len(drawings), disable=None)
    for number, pixels in enumerate(samples):
        folder = out / "train" / classes[source.labels[drawings[number]]]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number % per_class:05d}.png")
    _sheet(source, sampler, processes, seed).save(out / "contact_sheet.png")
    return len(drawings)


def _sheet(source: Source, sampler: SignSampler, processes: Processes, seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    drawings = np.resize(rng.permutation(balanced_drawings(source, 1, seed)), _SHEET_COLUMNS)
    none = processes.override(dict.fromkeys(processes.to_dict(), 0))
    alone = {name.removeprefix("synth_"): none.override({name: 1}) for name in none.to_dict()}
    del alone["filter"]
    rows = {
        "none": none,
        **alone,
        "all, as trained": processes,
        "all, without the filter": processes.override({"synth_filter": 0}),
    }
    return contact_sheet({name: list(sampler(drawings, row, seed)) for name, row in rows.items()})
