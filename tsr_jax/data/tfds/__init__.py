"""TensorFlow Datasets, without TensorFlow or a network."""

import os

from tensorflow_datasets.core.utils import gcs_utils


def stay_offline() -> None:
    """Stops TFDS from asking cloud storage about data sets. It has no public switch for this."""
    gcs_utils._is_gcs_disabled = True


def data_dir() -> str | None:
    """`$TFDS_DATA_DIR` as it is now. TFDS itself reads it only once, on import."""
    return os.environ.get("TFDS_DATA_DIR") or None
