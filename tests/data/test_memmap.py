import numpy as np
import pytest

from tsr_jax.data import memmap


@pytest.mark.parametrize("rows", [0, 5, 300_000])
def test_a_copy_is_equal_writable_and_mapped_only_if_long(rows):
    original = np.arange(2 * rows, dtype=np.float32).reshape(2, rows).T
    copied = memmap.copy(original)
    np.testing.assert_array_equal(copied, original, strict=True)
    copied[:] = -1
    assert (original >= 0).all()
    assert isinstance(copied.base.base, np.memmap) == (rows > 5)
