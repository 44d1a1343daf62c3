"""TFDS builders that prepare the three benchmarks from a local copy."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import tensorflow_datasets as tfds
from PIL import Image

from tsr_jax.data import class_names
from tsr_jax.data.listing import UNDIVIDED, Listing
from tsr_jax.data.media import images
from tsr_jax.data.readers import benchmarks
from tsr_jax.data.tfds import data_dir, stay_offline
from tsr_jax.errors import TsrError

_Examples = Iterator[tuple[int, dict[str, bytes | str]]]


class _Benchmark(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Unpack the publisher's archives into the manual directory."
    CLASSES: ClassVar[Sequence[str]]

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "image": tfds.features.Image(encoding_format="png"),
            "label": tfds.features.ClassLabel(names=self.CLASSES),
            "track": tfds.features.Text(),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label"),
            metadata=tfds.core.MetadataDict(),
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, _Examples]:
        listings = _listings(Path(dl_manager.manual_dir))
        withheld = [split for split, listing in listings.items() if listing.tracks_withheld]
        self.info.metadata["tracks_withheld"] = withheld
        return {split: self._generate_examples(listing) for split, listing in listings.items()}

    def _generate_examples(self, listing: Listing) -> _Examples:
        for index, (name, label, track) in enumerate(listing.examples):
            try:
                pixels = images.decode(name)
            except images.UnreadableImageError as error:
                raise TsrError(f"{name}: {error}; unpack the benchmark again.") from error
            # TensorFlow users read these sets too, and it cannot decode PPM.
            png = io.BytesIO()
            Image.fromarray(pixels).save(png, "PNG", compress_level=1)
            yield index, {"image": png.getvalue(), "label": label, "track": track}


class Gtsrb(_Benchmark):
    """German Traffic Sign Recognition Benchmark, by Stallkamp et al., Ruhr-Universität Bochum."""

    CLASSES = class_names.GTSRB


class Btsc(_Benchmark):
    """Belgium Traffic Sign Classification Benchmark, by Timofte and Van Gool, KU Leuven."""

    CLASSES = class_names.BTSC


class Tsrd(_Benchmark):
    """Chinese Traffic Sign Recognition Database, by NLPR, Chinese Academy of Sciences."""

    CLASSES = class_names.TSRD


BUILDERS = {"gtsrb": Gtsrb, "btsc": Btsc, "tsrd": Tsrd}


def prepare(name: str, source: Path) -> Path:
    """Prepares a benchmark under `$TFDS_DATA_DIR`, unless it is there, and returns its folder."""
    stay_offline()
    if name not in BUILDERS:
        raise TsrError(f"There is no builder for {name}, only for {', '.join(BUILDERS)}.")
    kind = BUILDERS[name]
    listings = _listings(source).values()
    labels = {example.label for listing in listings for example in listing.examples}
    if not labels or not labels <= set(kind.CLASSES):
        raise TsrError(f"{source} is not a copy of {name}; see docs/data.md for its layout.")
    builder = kind(data_dir=data_dir(), file_format="array_record")
    config = tfds.download.DownloadConfig(manual_dir=source, try_download_gcs=False)
    builder.download_and_prepare(download_config=config)
    return Path(builder.data_dir)


def _listings(source: Path) -> dict[str, Listing]:
    found = benchmarks.splits(source)
    return {split: read() for split, read in found.items() if split != UNDIVIDED}
