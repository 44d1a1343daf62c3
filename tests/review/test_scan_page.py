"""No work on a scan is lost to a second tab, a cut connection, or a key pressed elsewhere."""

import pytest
from playwright.sync_api import expect

import tsr_jax
from tests import roads
from tests.review.pages import (
    behind,
    cut,
    drag,
    expect_alarms,
    expect_saved,
    expect_told,
    logged,
    point,
    press,
)

pytestmark = pytest.mark.browser


@pytest.fixture
def scan(tmp_path):
    """4.4 km of T1, with the dash at 83 m missing."""
    marks = roads.dashes(5, 6, 3, 10) + roads.dashes(96, 331, 3, 10)
    return roads.write(tmp_path / "scan.csv", roads.readings(marks, 4400))


@pytest.fixture
def tab(scan, served, tabs):
    address = served(scan, checker="rules")

    def open_():
        page = tabs(address)
        expect(page.locator("#strips")).to_have_attribute("aria-busy", "false")
        return page

    return open_


def actions(scan):
    return [x["action"] for x in logged(scan.with_suffix(".review"))]


def select_alarm(page):
    press(page, "Home", "n")
    expect(page.locator("#dismiss")).to_be_enabled()


def select(page, metres):
    drag(page, metres, metres)
    expect(page.locator("#selection")).to_contain_text("Type")


def go_4_km_on(page):
    press(page, "End")
    page.wait_for_function("() => sessionStorage.camera > 10000")
    expect(page.locator("#strips")).to_have_attribute("aria-busy", "false")


def test_two_tabs_dismiss_one_alarm(scan, tab):
    page, other = tab(), tab()
    select_alarm(page), select_alarm(other)
    with behind(other):
        press(page, "d")
        expect_alarms(page, 0)
        press(other, "d")
        expect_alarms(other, 0)
    assert actions(scan) == ["dismiss"]
    press(page, "r")
    press(other, "r")
    expect_alarms(page, 1), expect_alarms(other, 1)
    assert actions(scan) == ["dismiss", "restore"]


def test_a_double_click_or_a_key_pressed_twice_edits_once(scan, tab):
    page = tab()
    select_alarm(page)
    page.locator("#dismiss").dblclick()
    press(page, "d", "d")
    expect_alarms(page, 0)
    drag(page, 100, 120)
    page.locator("#check").dblclick()
    press(page, "c")
    expect(page.locator("#progress")).to_contain_text("0.02 of")
    press(page, "f")
    page.mouse.dblclick(*point(page, 123.2), delay=150)
    expect_alarms(page, 1)
    assert actions(scan) == ["dismiss", "check", "paint"]


def test_another_alarm_on_a_dismissed_segment_is_open(scan, tab):
    page, other = tab(), tab()
    select_alarm(page)
    press(page, "d")
    expect_alarms(page, 0), expect_alarms(other, 0)
    press(other, "f")
    other.mouse.click(*point(other, 71.2))
    expect_alarms(page, 1)
    expect(page.locator("#alarms button:not(.dismissed)")).to_contain_text("2 dashes are missing")
    segment = tsr_jax.survey(scan, checker="rules").segments.to_pylist()[5]
    assert (round(segment["start_m"]), segment["consistent"]) == (96, False)
    assert segment["review"] != "dismissed"
    press(other, "Control+z")
    expect_alarms(page, 0)


def test_an_alarm_that_changed_unseen_is_not_dismissed(scan, tab):
    page, other = tab(), tab()
    select_alarm(page)
    with behind(page):
        press(other, "f")
        other.mouse.click(*point(other, 71.2))
        expect(other.locator("#alarms")).to_contain_text("2 dashes are missing")
        press(page, "d")
        expect_told(page, "That alarm has changed")
        expect(page.locator("#alarms")).to_contain_text("2 dashes are missing")
    assert actions(scan) == ["paint"]


def test_undo_and_redo_say_and_show_what_another_tab_did(scan, tab):
    page, other = tab(), tab()
    go_4_km_on(other)
    drag(other, 4330.2, 4380.2)
    press(other, "c")
    expect(page.locator("#progress")).to_contain_text("0.05 of")
    for key, verb, km in (("Control+z", "Undone", "0.00"), ("Control+y", "Redone", "0.05")):
        press(page, "Home", key)
        expect_told(page, f"{verb}: marking the road as checked from 4+330 to 4+380. That edit was")
        expect_told(other, f"In another tab: {verb}")
        expect(page.locator("#progress")).to_contain_text(f"{km} of")
        assert all(0 < point(page, x)[1] < 720 for x in (4330, 4380))


def test_no_key_or_button_edits_a_selection_that_is_out_of_view(scan, tab):
    page = tab()
    for choose, keys in ((select_alarm, "3adr"), (lambda x: drag(x, 20, 60), "3a")):
        press(page, "Home")
        choose(page)
        go_4_km_on(page)
        for key in keys:
            page.locator("#toast").evaluate("x => x.replaceChildren()")
            press(page, key)
            expect_told(page, "out of view")
        expect(page.locator("#types button:enabled, #dismiss:enabled")).to_have_count(0)
    expect_saved(page)
    assert actions(scan) == []
    page.get_by_role("button", name="Mark view checked").click()
    expect(page.locator("#progress")).to_contain_text("0.08 of")
    press(page, "Home", "3")
    expect_saved(page)
    assert actions(scan) == ["check", "type"]


def test_a_stroke_paints_nothing_that_the_view_jumped_over(scan, tab):
    page = tab()
    press(page, "e")
    page.mouse.move(*point(page, 10))
    page.mouse.down()
    go_4_km_on(page)
    page.mouse.move(*point(page, 4395))
    page.mouse.up()
    expect(page.locator("#undo")).to_be_enabled()
    assert len(tsr_jax.survey(scan, checker="rules").segments) >= 337 - 7


def test_a_stretch_that_has_not_come_cannot_be_checked(scan, tab):
    page = tab()
    with cut(page):
        press(page, "End", "c")
        expect_told(page, "not drawn yet")
    expect(page.locator("#banner")).to_be_hidden()
    expect(page.locator("#strips")).to_have_attribute("aria-busy", "false")
    assert actions(scan) == []


def test_edits_wait_for_a_cut_connection_and_so_does_an_export(scan, tab):
    page = tab()
    select(page, 32.4)
    with cut(page, "type_segment"):
        press(page, "3", "c")
        expect(page.locator("#saved")).to_have_text("2 edits not saved yet")
        page.get_by_role("button", name="Export", exact=True).click()
        page.get_by_role("button", name="Export report").click()
        assert actions(scan) == []
    expect(page.locator("#outcome")).to_contain_text("segments.csv")
    expect_saved(page)
    assert actions(scan) == ["type", "check"]
    table = scan.with_suffix(".review") / "exports/report_1/segments.csv"
    assert table.read_text().count('"T2"') == 1


def test_an_edit_or_an_undo_whose_answer_is_lost_is_applied_once(scan, tab):
    page, other = tab(), tab()
    select(page, 32.4), select(other, 32.4)
    with cut(page, "type_segment", after_saving=True):
        press(page, "3")
        expect(page.locator("#saved")).to_have_text("1 edit not saved yet")
        expect(other.locator("#selection")).to_contain_text("T2, set by hand")
        press(other, "5")
        expect(other.locator("#selection")).to_contain_text("T3, set by hand")
    expect(page.locator("#selection")).to_contain_text("T3, set by hand")
    expect(page.locator("#alarms")).to_have_text(other.locator("#alarms").text_content())
    expect_saved(page)
    with cut(page, "undo_or_redo", after_saving=True):
        press(page, "Control+z")
        expect(page.locator("#saved")).to_have_text("1 edit not saved yet")
    expect_saved(page)
    assert [x["type"] for x in logged(scan.with_suffix(".review"))] == ["T2"]
