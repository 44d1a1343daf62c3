import numpy as np
import pytest

import tsr_jax
from tests import roads
from tests.roads import dashes, painted
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.country import CODES, load_country
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.survey import verdicts
from tsr_jax.markings.survey.places import Place

SOLID = [(-10, 5000)]
T1 = dashes(2, 50, 3, 10)


@pytest.fixture(scope="module")
def judge():
    """Surveys readings without a file. `edit` may change the U-Net's paint, as an operator does."""
    surveyors = {x: Surveyor.of(x) for x in CODES}

    def run(readings, country="fr", edit=lambda coverage: None):
        surveyor, scan = surveyors[country], make_regular("scan", readings)
        corrected = Corrected.of(scan, surveyor.country, surveyor.segmenter.segment(scan))
        edit(corrected.coverage)
        return surveyor.measure(corrected, corrected.findings(surveyor.checker), Place(None), 0)

    return run


def column(surveyed, name="result"):
    return surveyed.intervals[name].to_pylist()


def pair(rl, good=SOLID, worn=SOLID, **options):
    return painted([(good, 300, -0.11, 0.12), (worn, rl, 0.11, 0.12)], 200, **options)


@pytest.mark.parametrize("rl", [90, 45, 30])
@pytest.mark.parametrize(("good", "worn"), [(SOLID, SOLID), (SOLID, T1), (T1, SOLID)])
@pytest.mark.parametrize("is_night", [False, True])
def test_a_worn_line_beside_a_good_one_fails_at_its_own_level(judge, rl, good, worn, is_night):
    readings = pair(rl, good, worn)
    found = judge(readings._replace(luminance=None) if is_night else readings)
    assert column(found) == ["fail"] * 2
    assert column(found, "rl_dimmest_line") == pytest.approx([rl] * 2, rel=0.15)


def test_a_stripe_that_is_dark_by_day_or_was_erased_is_no_line(judge):
    def erase(coverage):
        coverage[:, 17:23] = 0

    removed = pair(45)
    removed.luminance[:, 17:22] = 300
    assert column(judge(removed)) == column(judge(pair(45), edit=erase)) == ["pass"] * 2


def test_one_of_two_lines_that_goes_and_comes_back_is_no_pass(judge):
    found = judge(
        painted([(SOLID, 300, -0.11, 0.12), ([(0, 100), (200, 300)], 300, 0.11, 0.12)], 400)
    )
    assert column(found, "reason") == ["", verdicts.ONE_MISSING, "", ""]
    assert column(found) == ["pass", "not_measured", "pass", "pass"]


def test_paint_that_has_gone_counts_as_road(judge):
    found = judge(painted([([(0, 35), (65, 200)], 180, 0, 0.15)], 200))  # 0.7 x 180 + 0.3 x 12
    assert column(found) == ["fail", "pass"]


@pytest.mark.parametrize(
    ("country", "line", "kind"),
    [
        ("de", (3, 3), "junction_3_3"),
        ("de", (4, 2), "warning_4_2"),
        ("de", (6, 6), "junction_6_6"),
        ("de", (1.5, 1.5), "junction_1.5_1.5"),
        ("us", (0.61, 1.83), "extension"),
        ("us", (3, 3), "UNK"),
        ("fr", (5, 20), "UNK"),
    ],
)
def test_fresh_dashes_pass_whether_or_not_the_country_lists_them(judge, country, line, kind):
    found = judge(painted([(dashes(-0.4, 90, *line), 300, 0, 0.12)], 200), country)
    assert (column(found), found.faults, set(found.kinds)) == (["pass"] * 2, {}, {kind})
    assert column(found, "rl_mean") == pytest.approx([300] * 2, rel=0.15)


def test_an_unlisted_pattern_may_be_of_unlike_dashes_and_may_wear(judge):
    morse = dashes(1, 30, 4, 6) + dashes(7.5, 30, 1, 9)
    found = judge(painted([(morse, 300, 0, 0.12)], 200))
    assert (column(found), found.faults) == (["pass"] * 2, {})
    worn = dashes(1, 12, 5, 4) + dashes(163, 20, 5, 4)
    assert column(judge(painted([(worn, 300, 0, 0.12)], 300))) == ["pass", "fail", "pass"]


@pytest.mark.parametrize("apart_m", [4.5, 6, 12, 24])
@pytest.mark.parametrize(("length_m", "rl"), [(0.1, 3000), (0.5, 900)])
def test_studs_alone_are_no_line(judge, apart_m, length_m, rl):
    studs = [x for x in dashes(101, 30, length_m, apart_m) if x[0] < 200]
    found = judge(painted([([(0, 100), (200, 300)], 300, 0, 0.12), (studs, rl, 0, 0.1)], 300))
    assert column(found)[1] in ("fail", "not_measured")


def test_every_other_dash_worn_away_is_no_new_pattern(judge):
    marks = dashes(2, 7, 3, 10) + dashes(93, 5, 3, 23)
    assert column(judge(painted([(marks, 300, 0, 0.12)], 200))) == ["pass", "not_measured"]
    assert column(judge(painted([(marks + dashes(210, 7, 3, 10), 300, 0, 0.12)], 300)))[1] == "fail"


@pytest.mark.parametrize(("channels", "width_m"), [(4, 0.15), (8, 0.12), (12, 0.1), (32, 0.035)])
def test_a_line_that_fills_no_channel_fails_only_if_it_must(judge, channels, width_m):
    good, worn = (
        judge(painted([(SOLID, x, 0, width_m)], 100, channels=channels)) for x in (220, 60)
    )
    assert (column(good), column(good, "reason")) == (["not_measured"], [verdicts.TOO_FINE])
    assert good.segments["result"].to_pylist() == ["not_measured"]
    assert column(worn) == ["fail"]


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("marks", [SOLID, T1])
@pytest.mark.parametrize("away_m", [(185, 900), (-400, 315), (85, 415)])
def test_steering_off_a_good_line_is_not_measured(judge, side, marks, away_m):
    def sideways(at_m):
        return side * 0.03 * np.minimum(at_m - away_m[0], away_m[1] - at_m).clip(0)

    found = judge(painted([(marks, 300, 0, 0.12)], 500, sideways=sideways))
    is_away = [away_m[0] < x < away_m[1] for x in range(50, 500, 100)]
    assert column(found) == ["not_measured" if x else "pass" for x in is_away]
    assert set(column(found, "reason")) == {"", verdicts.OUT_OF_VIEW}


def test_a_long_bare_end_is_listed_to_inspect(tmp_path):
    readings = painted([([(0, 500)], 300, 0, 0.12)], 3000)._replace(luminance=None)
    found = tsr_jax.survey(roads.write(tmp_path / "a.csv", readings), tmp_path / "out")
    (stretch,) = found.inspect.to_pylist()
    assert (stretch["start_m"], stretch["end_m"], stretch["result"]) == (500, 2999.6, "no_marking")
    assert verdicts.BARE in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert verdicts.BARE in (tmp_path / "out/inspect.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("raised", [35, 70, 300])
def test_no_pass_rests_on_a_road_too_bright_to_be_true(tmp_path, raised):
    readings = painted([(T1, 130, 0, 0.12)], 200)
    readings.rl[:250] += raised
    found = tsr_jax.survey(roads.write(tmp_path / "a.csv", readings), tmp_path / "out")
    assert column(found) == ["not_measured", "fail"]
    assert found.too_bright_km == pytest.approx(0.1)
    assert "too bright to be true" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_good_paint_on_concrete_passes(judge):
    assert column(judge(painted([(T1, 170, 0, 0.12)], 100, road=38))) == ["pass"]


def test_the_report_s_head_names_the_country_and_the_threshold(tmp_path):
    path = roads.write(tmp_path / "a.csv", painted([(SOLID, 110, 0, 0.12)], 100))
    found = tsr_jax.survey(path, tmp_path / "out")
    head = (tmp_path / "out/report.html").read_text(encoding="utf-8").split('class="headline"')[0]
    assert "<b>France</b>, against a threshold of <b>150 mcd" in head
    assert (found.country, found.threshold) == ("France", 150)


def random_road(rng):
    """A country, the marks of one of its lines, and an instrument that wanders over them."""
    country = rng.choice(CODES)
    lines = [x for x in load_country(country).lines.values() if x.dash_m >= 1.5]
    marks = SOLID if rng.random() < 0.4 else dashes(-1, 150, *lines[rng.integers(len(lines))])
    period_m = rng.uniform(10, 40)
    options = {
        "channels": rng.choice([24, 32, 48]),
        "road": rng.choice([5, 12, 20]),
        "noise": rng.choice([0, 0.05, 0.1]),
        "sideways": lambda x: 0.05 * np.sin(x / period_m),
    }
    return country, marks, options


def worn_roads(seed):
    """Ever more wear on a part of one line, which may have another beside it."""
    rng = np.random.default_rng(seed)
    country, marks, options = random_road(rng)
    threshold, start_m = load_country(country).least_rl, rng.uniform(100, 130)
    end_m, beside = start_m + rng.uniform(30, 70), [(SOLID, 300, -0.13, 0.12)] * (seed % 2)
    for rl in np.geomspace(0.9 * threshold, options["road"], 5):

        def level(at_m, rl=rl):
            return np.where((at_m > start_m) & (at_m < end_m), rl, 1.2 * threshold)

        yield country, painted([(marks, level, 0.13, 0.12), *beside], 300, **options)


@pytest.mark.parametrize("seed", range(8))
def test_more_wear_never_turns_a_fail_into_a_pass(judge, seed):
    results = [column(judge(readings, country))[1] for country, readings in worn_roads(seed)]
    assert results[-1] != "pass"
    assert "pass" not in results[[*results, "fail"].index("fail") :]


@pytest.mark.parametrize("seed", range(20))
def test_fresh_paint_in_any_regular_pattern_never_fails(judge, seed):
    rng = np.random.default_rng(seed)
    country, _, options = random_road(rng)
    marks = dashes(-rng.random(), 200, *np.exp(rng.uniform(np.log(0.9), np.log(25), 2)))
    found = judge(painted([(marks, 300, 0, rng.uniform(0.1, 0.3))], 300, **options), country)
    assert (column(found), found.faults) == (["pass"] * 3, {})


@pytest.mark.parametrize("seed", range(8))
def test_driving_the_other_way_changes_nothing(judge, seed):
    country, readings = list(worn_roads(seed))[seed // 2]
    there, back = (judge(x, country) for x in (readings, roads.driven_back(readings)))
    levels = [np.array(column(x, "rl_dimmest_line"), float) for x in (there, back)]
    assert levels[0] == pytest.approx(levels[1][::-1], rel=0.1, nan_ok=True)
    is_clear = ~(abs(levels[0] / there.threshold - 1) < 0.02)
    assert (np.array(column(there)) == column(back)[::-1])[is_clear].all()


@pytest.mark.parametrize("channels", [8, 10, 12, 14])
@pytest.mark.parametrize("rl", [100, 50])
def test_coarse_channels_give_no_pass_to_a_pair_with_a_worn_line(judge, channels, rl):
    assert "pass" not in column(judge(pair(rl, channels=channels)))
    alone = painted([(SOLID, 500, 0.03, 0.15)], 100, channels=channels)
    assert column(judge(alone)) == ["pass"]


def test_a_check_mark_clears_no_fail():
    surveyor, scan = Surveyor.of(), make_regular("scan", pair(40))
    corrected = Corrected.of(scan, surveyor.country, surveyor.segmenter.segment(scan))
    corrected.is_checked[:] = True
    found = surveyor.measure(corrected, corrected.findings(None), Place(None), 1)
    assert column(found) == ["fail"] * 2


def test_a_pair_whose_worn_line_leaves_the_view_does_not_pass(judge):
    lines = [(SOLID, 300, -0.12, 0.12), (SOLID, 60, 0.12, 0.12)]
    found = judge(painted(lines, 400, sideways=lambda x: np.interp(x, [100, 130], [0, 0.5])))
    assert column(found, "reason")[2:] == [verdicts.ONE_OUT_OF_VIEW] * 2


@pytest.mark.parametrize("mishap", ["dead", "frozen", "empty"])
@pytest.mark.parametrize("way", [1, -1])
def test_road_without_real_readings_is_not_measured(tmp_path, mishap, way):
    readings = painted([(SOLID, 250, 0, 0.12)], 300)._replace(luminance=None)
    rl = readings.rl[::way]
    if mishap == "dead":
        rl[250:, 13:19] = -9999
    else:
        rl[250:] = rl[249] if mishap == "frozen" else -9999
    found = tsr_jax.survey(roads.write(tmp_path / "a.csv", readings))
    assert column(found)[::way] == ["pass", "not_measured", "not_measured"]
    assert found.inspect["length_m"].to_pylist() == pytest.approx([200], abs=0.5)


def test_cells_of_minus_one_within_paint_are_left_out(tmp_path):
    readings = painted([(SOLID, 170, 0, 0.15)], 100)
    readings.rl[np.random.default_rng(0).random(readings.rl.shape) < 0.15] = -1
    found = tsr_jax.survey(roads.write(tmp_path / "a.csv", readings))
    assert column(found, "rl_mean") == pytest.approx([170], rel=0.05)
