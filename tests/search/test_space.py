import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax import TsrError
from tsr_jax.search.space import Range, Space, parse_ranges


def test_ranges_are_read_as_people_type_them():
    expected = [Range("m2", 0, 0.5), Range("rate", 1e-4, 0.01, log=True)]
    assert parse_ranges("m2=0:0.5,rate=1e-4:1e-2:log") == expected
    assert parse_ranges(" m2 = 0 : .5, rate=1E-4:0.01: LOG,") == expected
    assert parse_ranges(str(Space(expected))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "space is empty"),
        ("m2", "not a range"),
        ("m2=0,1:0,5", "decimal points"),
        ("m2=0:1:2", "not a range"),
        ("m2=0.5:0.1", "reversed"),
        ("m2=0.3:0.3", "is empty"),
        ("m2=0:inf", "finite"),
        ("m2=nan:1", "finite"),
        ("m2=0:1:log", "above 0"),
        ("m2=0:1,m2=0:2", "two ranges"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(text, message):
    with pytest.raises(TsrError, match=message):
        Space(parse_ranges(text))


@given(st.text("m2=:,.-e019 log"))
def test_any_text_gives_ranges_or_a_message(text):
    with contextlib.suppress(TsrError):
        assert all(each.low < each.high for each in parse_ranges(text))


@given(st.floats(1e-6, 1e3), st.floats(1.5, 1e4), st.booleans(), st.floats(0, 1))
def test_a_value_stays_in_bounds_and_maps_back(low, ratio, log, unit):
    span = Range("x", low, low * ratio, log)
    value = span.from_unit(unit)
    assert span.low <= value <= span.high
    assert span.to_unit(value) == pytest.approx(unit, abs=2e-3)


def test_whole_numbers_and_the_log_scale():
    sizes = Range("n", 16.0, 256.0, log=True, multiple_of=8)
    assert [repr(sizes.from_unit(unit)) for unit in (0, 0.1, 0.5, 1)] == ["16", "24", "64", "256"]
