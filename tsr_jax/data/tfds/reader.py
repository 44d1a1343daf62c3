"""Reads any prepared TFDS image classification set."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import tensorflow_datasets as tfds
from tensorflow_datasets.core import read_only_builder

from tsr_jax.data.listing import Example, Listing, Splits, file_stamp, split_name
from tsr_jax.data.tfds import data_dir, stay_offline
from tsr_jax.errors import TsrError


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Records(Listing):
    records: Sequence[Mapping[str, bytes]]
    image_feature: str
    folder: Path

    def source(self, index: int) -> bytes:
        return bytes(self.records[index][self.image_feature])

    def stamps(self) -> Iterator[str]:
        yield self.examples[0].name
        yield from (file_stamp(str(path)) for path in sorted(self.folder.iterdir()))


def splits(name: str) -> Splits:
    """Opens `NAME[/CONFIG][:VERSION]` under `$TFDS_DATA_DIR`."""
    stay_offline()
    try:
        builder = read_only_builder.builder_from_files(name, data_dir=data_dir())
    except (tfds.core.DatasetNotFoundError, ValueError) as error:
        raise TsrError(
            f"tfds:{name} is not prepared; run `tsr prepare` or `tfds build`, or set "
            "TFDS_DATA_DIR to the folder that holds it."
        ) from error
    if tfds.core.FileFormat.ARRAY_RECORD not in builder.info.available_file_formats():
        raise TsrError(
            f"tfds:{name} is in a format that needs TensorFlow; prepare it with "
            "`tfds build --file_format=array_record`."
        )
    return {
        split_name(split) or split: functools.partial(_read, name, builder, split)
        for split in builder.info.splits
    }


def _feature(name: str, builder: tfds.core.DatasetBuilder, kind: type, usual: str) -> str:
    features = builder.info.features
    found = [key for key, feature in features.items() if isinstance(feature, kind)]
    chosen = [key for key in found if key in (builder.info.supervised_keys or (usual,))] or found
    if len(chosen) != 1:
        raise TsrError(f"tfds:{name} needs one {usual} feature, and has: {', '.join(features)}.")
    return str(chosen[0])


def _read(name: str, builder: tfds.core.DatasetBuilder, split: str) -> Listing:
    image = _feature(name, builder, tfds.features.Image, "image")
    label = _feature(name, builder, tfds.features.ClassLabel, "label")
    # The images stay encoded, for our one decoder.
    records = builder.as_data_source(split, decoders={image: tfds.decode.SkipDecoding()})
    classes = builder.info.features[label].names
    examples = []
    for index, record in enumerate(records):
        if record[label] < 0:
            raise TsrError(f"tfds:{name}: the {split} split has no labels; choose another.")
        track = record.get("track", "")
        track = track.decode() if isinstance(track, bytes) else str(track)
        examples.append(Example(f"tfds:{name}/{split}/{index}", classes[record[label]], track))
    return _Records(
        examples,
        tracks_withheld=split in (builder.info.metadata or {}).get("tracks_withheld", ()),
        records=records,
        image_feature=image,
        folder=Path(builder.data_dir),
    )
