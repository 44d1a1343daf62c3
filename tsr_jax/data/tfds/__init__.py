"""TensorFlow Datasets, without TensorFlow or a network."""

from tensorflow_datasets.core.utils import gcs_utils


def stay_offline() -> None:
    """Stops TFDS from asking cloud storage about data sets. It has no public switch for this."""
    gcs_utils._is_gcs_disabled = True
