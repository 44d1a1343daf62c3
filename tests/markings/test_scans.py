import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import roads
from tsr_jax import TsrError
from tsr_jax.geo.geodesy import geodesic_m
from tsr_jax.markings.datasets.labels import read_paint
from tsr_jax.markings.scans.columns import Columns
from tsr_jax.markings.scans.files import read_readings
from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import Readings
from tsr_jax.markings.survey.places import read_chainage

CLEAN = roads.readings(roads.dashes(5, 9, 3, 10), 130, origin=roads.PARIS)


def read(tmp_path, rows, columns=None):
    if columns:
        (tmp_path / "columns.yaml").write_text(columns)
    layout = Columns.read(tmp_path / "columns.yaml") if columns else Columns()
    return read_readings(roads.write(tmp_path / "scan.csv", rows), layout)


def assert_clean(found):
    np.testing.assert_allclose(found.distance_m, CLEAN.distance_m, atol=0.01)
    np.testing.assert_array_equal(found.rl, CLEAN.rl)
    np.testing.assert_array_equal(found.luminance, CLEAN.luminance)
    np.testing.assert_allclose(found.position, CLEAN.position, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda x: x, "utf-8-sig"),
        (lambda x: x.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-16"),
        (lambda x: "Opérateur: Zoë\n\n" * 9 + x.replace(",", "\t").replace(".", ","), "latin-1"),
        (lambda x: '"A title\n' + x.upper().replace("\n", ",\n\n,,\n"), "utf-8"),
        (lambda x: x.replace(",", ", ").replace("distance_m", "Distance (m)"), "utf-8"),
        (
            lambda x: (
                '"' + x.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"'
            ),
            "utf-8",
        ),
    ],
)
def test_a_scan_is_the_same_however_it_was_saved(tmp_path, change, encoding):
    path = roads.write(tmp_path / "scan.xls", CLEAN)
    path.write_bytes(change(path.read_text()).encode(encoding))
    assert_clean(read_readings(path, Columns()))


def test_a_mapping_reads_another_layout(tmp_path):
    header, *rows = roads.as_rows(CLEAN)
    header = ["PK", "Y", "X", *(f"{x} {i + 1}" for x in ("Retro", "Lum") for i in range(32))]
    rows = [[f"{float(x[0]) / 1000:.5f}", *x[1:]] for x in rows]
    columns = "distance: pk\ndistance_unit: km\nlatitude: Y\nlongitude: X\nrl: Retro {}\nl: Lum {}"
    assert_clean(read(tmp_path, [x[::-1] for x in (header, *rows)], columns))


def cell(row, column, text):
    def change(rows):
        rows[row][rows[0].index(column)] = text
        return [rows[0], [], *rows[1:]]

    return change


def without(*columns):
    return lambda rows: [
        [x for x, y in zip(row, rows[0], strict=True) if y not in columns] for row in rows
    ]


def scaled(factor):
    return lambda rows: [rows[0], *([str(float(x[0]) * factor), *x[1:]] for x in rows[1:])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without("distance_m"), "no column distance_m"),
        (without("rl_07"), "no column rl_07"),
        (without("rl_31"), "no column rl_31"),
        (without("l_00"), "no column l_00"),
        (without("longitude"), "no column longitude"),
        (cell(0, "rl_03", "RL 2"), "two columns"),
        (cell(40, "rl_05", "ERR"), "line 42, column rl_05: 'ERR'"),
        (cell(40, "distance_m", ""), "line 42: distance_m is missing"),
        (cell(200, "distance_m", "0"), "line 202: distance_m jumps back"),
        (lambda rows: [*rows, rows[1][:9]], "line 327: 9 cells"),
        (lambda rows: rows + rows[:0:-1], "turns round"),
        (lambda rows: rows[:1], "no rows"),
        (lambda rows: [["path", "label"]], "no header row"),
        (scaled(1 / 1000), "column distance_m, rows are 0.0004 m apart"),
        (scaled(1 / 0.3048), "column distance_m, rows are 1.31 m apart"),
        (scaled(2.5), "0.40 m by GPS"),
        (cell(40, "l_05", "2 485.0"), "line 42, column l_05: .* without thousands separators"),
        (
            lambda rows: [
                rows[0],
                *(x[:3] + [f"{float(y) / 1000}" for y in x[3:]] for x in rows[1:]),
            ],
            "if it is in cd/m²/lx, say so",
        ),
    ],
)
def test_a_bad_scan_is_refused_with_its_row_or_column(tmp_path, change, message):
    with pytest.raises(TsrError, match=message):
        read(tmp_path, change(roads.as_rows(CLEAN)))


def test_dots_between_thousands_are_blamed_and_not_the_decimal_commas(tmp_path):
    rows = [f"0,{x};2.485;1.020;12;14" for x in (1, 5, 9)]
    (tmp_path / "a.csv").write_text("\n".join(["distance_m;rl_0;rl_1;rl_2;rl_3", *rows]))
    with pytest.raises(TsrError, match=r"rl_0: '2\.485' .* without thousands separators"):
        read_readings(tmp_path / "a.csv", Columns())


def test_missing_stale_and_wild_fixes_are_bridged(tmp_path):
    header, *rows = roads.as_rows(CLEAN)
    for number, row in enumerate(rows):
        row[1:3] = rows[number // 10 * 10][1:3]
    for first, fix in (
        (50, ["", ""]),
        (100, ["0", "0"]),
        (150, ["no fix"] * 2),
        (200, ["49", "3"]),
    ):
        for row in rows[first : first + 30]:
            row[1:3] = fix
    errors = geodesic_m(read(tmp_path, [header, *rows]).position, CLEAN.position)
    assert errors.max() < 2


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %H:%M:%S.%f", "%H:%M:%S.%f", None]
)
def test_a_gpx_track_beside_the_scan_gives_its_positions(tmp_path, form):
    def at(distance_m):
        return datetime.datetime(2026, 4, 3, 10) + datetime.timedelta(seconds=distance_m / 10)

    span_m = np.arange(-500, 500, 10) if form else np.linspace(0, CLEAN.distance_m[-1], 9)
    points = "".join(
        f'<trkpt lat="{48.85 + x / 111_200}" lon="2.35"><time>{at(float(x)):%FT%T}Z</time></trkpt>'
        for x in span_m
    )
    (tmp_path / "SCAN.GPX").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    times = ["time", *(at(x).strftime(form or "") for x in CLEAN.distance_m)]
    rows = [
        [x, *y] for x, y in zip(times, roads.as_rows(CLEAN._replace(position=None)), strict=True)
    ]
    assert geodesic_m(read(tmp_path, rows).position, CLEAN.position).max() < 2.5


def test_stops_reversals_and_dead_channels_leave_no_trace():
    rows = np.r_[0:100, [100] * 50, 99:80:-1, 81:325]
    rl = CLEAN.rl[rows]
    rl[:, 3] = 0
    scan = make_regular("", Readings(CLEAN.distance_m[rows], rl))
    np.testing.assert_allclose(scan.distance_m, CLEAN.distance_m)
    np.testing.assert_allclose(scan.rl[:, 4:], CLEAN.rl[:, 4:], rtol=1e-5)
    np.testing.assert_allclose(scan.rl[:, 3], CLEAN.rl[:, [2, 4]].mean(1), rtol=1e-5)
    assert scan.is_live.all(0).tolist() == [x != 3 for x in range(32)]


@given(
    st.lists(st.sampled_from([0.4, 0.4, 0.4, 0, 0.05, 0.3, 0.9, 25, -0.4]), max_size=60),
    st.sampled_from([-1, 1]),
    st.sampled_from([8, 32, 100]),
)
def test_any_drive_becomes_rows_that_move_on_and_keep_their_values(steps, heading, channels):
    driven_m = np.cumsum([0.4] * 70 + steps).round(2)
    ramp = np.float32(np.tile(100 + driven_m[:, None], channels))
    scan = make_regular("", Readings(1000 + heading * driven_m, ramp))
    assert scan.rl.shape[1] == 32
    assert (np.diff(scan.edges_m) > 0).all()
    assert np.diff(scan.edges_m)[scan.is_measured].max() < 0.9
    np.testing.assert_allclose(scan.rl[:, 9], 100 + abs(scan.distance_m - 1000), rtol=1e-5)


def test_chainages_as_people_write_them():
    assert [read_chainage(x, "") for x in ("12340", "12+340", "12 340,5")] == [
        12340,
        12340,
        12340.5,
    ]
    with pytest.raises(TsrError, match="not clear"):
        read_chainage("12.340", "")


def test_paint_is_read_in_any_order_of_columns(tmp_path):
    (tmp_path / "a.csv").write_text("paint_1,paint_0,Distance (m)\n0,1,0.4\n0.5,0,0\n")
    paint = read_paint(tmp_path / "a.csv", Readings(np.array([0, 0.4]), np.zeros((2, 2))))
    assert paint.tolist() == [[0, 0.5], [1, 0]]


@pytest.mark.parametrize("text", ["12\xa0340", "1.2340E+04"])
def test_chainages_as_spreadsheets_write_them(text):
    assert read_chainage(text, "") == 12340


def relabelled(factor, heading, *, column="distance_m", unit=None):
    """The clean scan, with the columns that start with `column` under another heading and unit."""
    header, *rows = roads.as_rows(CLEAN)
    chosen = [x.startswith(column) for x in header]

    def each(row, change):
        return [change(x) if is_chosen else x for x, is_chosen in zip(row, chosen, strict=True)]

    under = [[unit if x else "" for x in chosen]] if unit else []
    rows = [each(row, lambda x: f"{float(x) / factor:.12f}") for row in rows]
    return [each(header, heading.format), *under, *rows]


@pytest.mark.parametrize(
    ("heading", "metres"),
    [
        ("Distance (feet)", 0.3048),
        ("distance_ft", 0.3048),
        ("DistanceInFeet", 0.3048),
        ("Distance en pieds", 0.3048),
        ("Entfernung [Fuß]", 0.3048),
        ('"Distance\n(ft.)"', 0.3048),
        ("distance/yd", 0.9144),
        ("Distance (yards)", 0.9144),
        ("Distance (miles from start)", 1609.344),
        ("Dist [km]", 1000),
        ("Distance (kilomètres)", 1000),
        ("Distancia (centímetros)", 0.01),
        ("Distance (in)", 0.0254),
        ("Distance (in m)", 1),
    ],
)
def test_the_unit_in_the_heading_of_the_distance_is_used(tmp_path, heading, metres):
    assert_clean(read(tmp_path, relabelled(metres, heading)))


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (relabelled(0.3048, "Distance", unit="[ft]"), None),
        ([["Units: feet"], *relabelled(0.3048, "Distance")], None),
        (relabelled(0.9144, "OdoYards"), "distance: OdoYards"),
        (relabelled(0.9144, "Odo (yd)"), "distance: Odo"),
        (relabelled(0.3048, "Distance (wheel)"), "distance_unit: feet"),
        (relabelled(1000, "{} (cd/(m²·lx))", column="rl_"), None),
        (relabelled(1000, "{}_cd", column="rl_"), None),
        (relabelled(1000, "{}", column="rl_", unit="cd.m-2.lx-1"), None),
        (relabelled(1000, "{}", column="rl_"), "rl_unit: cd/m2/lx"),
        (relabelled(1, "{} [mcd/m2/lux]", column="rl_"), None),
        (relabelled(1000, "{} (kcd/m²)", column="l_"), None),
        (relabelled(1, "{}_deg", column="latitude"), None),
        (relabelled(57.29577951308, "{} (rad)", column="longitude"), None),
    ],
)
def test_a_unit_is_used_wherever_it_is_given(tmp_path, rows, columns):
    found = read(tmp_path, rows, columns)
    assert_clean(found._replace(rl=found.rl.round(2), luminance=found.luminance.round(2)))


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        (relabelled(1, "Distance (chains)"), None, "'chains' is not known"),
        (relabelled(1, "Distance (0.5 m)"), None, "'0.5 m' is not known"),
        (relabelled(1, "distance_m", unit="ft"), None, "in m and in ft"),
        (relabelled(1, "Distance (ft)"), "distance_unit: m", "in ft and in m.*mapping"),
        (relabelled(1, "{} (%)", column="rl_"), None, "'%' is not known.*rl_unit"),
        (relabelled(1, "{} (cd/m²/lx)", column="rl_"), None, "too high to be in cd"),
    ],
)
def test_a_unit_that_is_unknown_or_contradicted_is_refused(tmp_path, rows, columns, message):
    with pytest.raises(TsrError, match=message):
        read(tmp_path, rows, columns)


def test_a_scan_in_a_workbook_is_the_same_and_its_faults_have_their_row(tmp_path):
    header, *rows = roads.as_rows(CLEAN)
    book = openpyxl.Workbook()
    book.active.append(["distance", 130])
    sheet = book.create_sheet("Readings")
    for row in (["Drive of", datetime.date(2026, 5, 4)], [], header, ["m", "°", "°"]):
        sheet.append(row)
    for row in rows:
        sheet.append(list(map(float, row)))
    book.save(tmp_path / "scan.xlsx")
    assert_clean(read_readings(tmp_path / "scan.xlsx", Columns()))
    sheet["E9"] = "#REF!"
    book.save(tmp_path / "scan.xlsx")
    with pytest.raises(TsrError, match="sheet Readings, line 9, column rl_01: '#REF!'"):
        read_readings(tmp_path / "scan.xlsx", Columns())


@pytest.mark.parametrize("encoding", ["shift_jis", "cp1251", "utf-8-sig", "utf-16"])
def test_words_in_any_code_page_do_not_stop_a_long_scan(tmp_path, encoding):
    rows = (f"{x * 0.4:.1f},{'Дорога' * 9},11,210,220,12\n" for x in range(5000))
    (tmp_path / "a.csv").write_text("distance,note,rl0,rl1,rl2,rl3\n" + "".join(rows), encoding)
    assert read_readings(tmp_path / "a.csv", Columns()).rl[:, 2].tolist() == [220] * 5000
