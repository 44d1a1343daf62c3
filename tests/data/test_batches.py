import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax.data.batches import BatchSpec, shuffled_batches


def batches(count, **spec):
    spec = BatchSpec(**{"batch_size": 8, "seed": 0, "first_step": 0, "end_step": 10, **spec})
    return np.array(list(shuffled_batches(count, lambda indices: indices, spec)))


def test_each_pass_has_every_example_once_in_a_new_order():
    passes = batches(20).reshape(4, 20)
    assert (np.sort(passes) == np.arange(20)).all()
    assert len(np.unique(passes, axis=0)) == 4
    assert (batches(20, seed=1) != batches(20)).any()


@given(st.integers(1, 30), st.integers(0, 9))
def test_starting_at_a_step_gives_the_same_batches(count, step):
    np.testing.assert_array_equal(batches(count, first_step=step), batches(count)[step:])


def test_the_parts_of_the_processes_make_the_whole_batch():
    parts = [batches(13, process_index=index, process_count=4) for index in range(4)]
    np.testing.assert_array_equal(np.concatenate(parts, axis=1), batches(13))
