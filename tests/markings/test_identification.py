import numpy as np
import pytest

import tsr_jax
from tests import roads
from tests.roads import dashes
from tsr_jax.markings.consistency import tokens
from tsr_jax.markings.consistency.checker import check
from tsr_jax.markings.country import CODES, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.identification.segments import identify
from tsr_jax.markings.photometry.sampling import sample_paint
from tsr_jax.markings.photometry.statistics import by_segment

FRANCE = load_country("fr")
T1 = dashes(5, 8, 3, 10)  # The next would start at 109 m.


def found(marks, length_m=400, country=FRANCE):
    scan = roads.scan(marks, length_m)
    return identify(scan, scan.paint, country).segments


@pytest.mark.parametrize("code", CODES)
def test_every_line_gets_its_type_and_length(code):
    country = load_country(code)
    for kind, line in country.lines.items():
        segments = found(dashes(2.1, 7, *line), country=country)
        assert [x.kind for x in segments] == [kind] * 7
        assert [x.end_m - x.start_m for x in segments] == pytest.approx([line.dash_m] * 7, abs=0.15)
        assert check(segments, country, None) == {}


def test_wear_studs_and_arrows_do_not_upset_a_line():
    arrow = [(135, 139), (139, 140, 0, 0.8), (140, 141, 0, 0.4)]
    t3 = dashes(109, 6, 3, 1.33) + dashes(143, 5, 3, 1.33)
    worn = [(165, 200), (201, 204), (206, 260)]
    segments = found([*T1, (13.2, 13.6, 0, 0.1), *t3, *arrow, *worn])
    assert [x.kind for x in segments] == ["T1"] * 8 + ["T3"] * 6 + ["ARROW"] + ["T3"] * 5 + ["LC"]
    assert check(segments, FRANCE, None) == {}


def test_a_mixed_line_fills_two_channels():
    segments = found([(5, 105, -0.12, 0.1), *dashes(6, 8, 3, 10, 0.12, 0.1)])
    words = np.array(tokens.vocabulary(FRANCE))[tokens.encode(segments, FRANCE)].tolist()
    assert words[0] == [["", "BG_LC", ""], ["", "LC", ""]]
    assert words[2] == [["", "LC", "BG_T1"], ["", "LC", "M_3"]]


@pytest.fixture(scope="module", params=["rules", "checker_fr"])
def checker(request):
    return None if request.param == "rules" else tsr_jax.load(request.param)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (dashes(122, 8, 3, 10), "a T1 gap of 10 m before it, not 23.0 m: 1 dash is missing"),
        ([(109, 110.5), *dashes(122, 8, 3, 10)], "a T1 dash of 3 m, not 1.5 m"),
        ([(109, 148), *dashes(158, 8, 3, 10)], "to go on, not a stray T4"),
        ([(109, 200)], "at least 39 m of T3 before a continuous line"),
        (dashes(109, 12, 3, 3.5), "T'1, T3 or T'2 after T1"),
        ([*dashes(109, 12, 3, 1.33), (161, 260), *dashes(270, 8, 3, 10)], None),
        ([*dashes(109, 12, 3, 1.33), *dashes(161, 8, 3, 10)], None),
        (dashes(250, 12, 3, 3.5), None),
        ([(109, 220, 0.25, 0.12), *dashes(109, 8, 3, 10)], None),
    ],
)
def test_the_segment_at_fault_is_named_with_what_was_expected(checker, rest, expected):
    faults = check(found(T1 + rest), FRANCE, checker)
    assert list(faults) == ([8] if expected else [])
    assert not expected or expected in faults[8]


@pytest.mark.parametrize(
    ("line", "options", "tolerance"),
    [
        ((3, 10, 0.01, 0.1), {}, 0.03),
        ((3, 10), {"channels": 16, "pitch_m": 0.8}, 0.05),
        ((3, 10), {"channels": 64, "pitch_m": 0.1}, 0.03),
        ((0.5, 0.5), {}, 0.08),
    ],
)
def test_neither_edges_nor_studs_move_a_dash_s_mean(line, options, tolerance):
    scan = roads.scan(dashes(2.1, 15, *line), 200, **options)
    scan.rl[::37, 14:18] += 1500  # Studs.
    identified = identify(scan, scan.paint, FRANCE)
    rl = by_segment(sample_paint(scan, identified, FRANCE), len(identified.segments)).rl_mean
    assert np.nanmax(rl) < 450
    assert np.nanmedian(rl) == pytest.approx(300, rel=tolerance)


def test_the_simulator_paints_every_type_and_no_fault_unless_asked():
    made = list(routes.simulated([FRANCE], "validation", 20, 10, fault_share=0, with_optics=False))
    assert {x for route in made for x in route.truth.kind} == set(FRANCE.types) - {"UNK"}
    assert not any(route.truth.is_fault.any() for route in made)
    segments = [identify(x.scan, x.scan.paint, FRANCE).segments for x in made]
    assert sum(len(check(x, FRANCE, None)) for x in segments) < 0.003 * sum(map(len, segments))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: X", "lacks 'lines'"),
        ("lines: {a: {dash_m: 3, gap: 2}}", "no key gap"),
        ("lines: {a: {dash_m: 3, gap_m: -2}}", "-2 is not"),
        ("lines: {a: {dash_m: 3, gap_m: 2}}\nrules: {next: {a: [b]}}", "name b"),
    ],
)
def test_a_bad_country_file_is_refused(tmp_path, text, message):
    (tmp_path / "x.yaml").write_text(text)
    with pytest.raises(tsr_jax.TsrError, match=message):
        load_country(tmp_path / "x.yaml")


@pytest.mark.parametrize(
    ("code", "kinds", "fingerprint"),
    [
        ("de", "lane_6_12 lane_4_8 lane_3_6 warning_6_3 warning_3_1.5", "33d15c49c3629126"),
        ("us", "broken dotted", "99b5658a0666db1b"),
    ],
)
def test_checkers_that_learnt_fewer_lines_still_match_their_country(code, kinds, fingerprint):
    assert load_country(code).with_only(kinds.split()).fingerprint == fingerprint
