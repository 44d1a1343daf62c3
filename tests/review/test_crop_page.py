"""No label is lost to a second tab, a cut connection, or a key pressed elsewhere."""

import csv

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.review.pages import behind, cut, expect_saved, expect_told, logged, press

pytestmark = pytest.mark.browser
_IN_VIEW = """(cards) => cards.flatMap((card) => {
  const [own, grid] = [card, card.parentElement].map((x) => x.getBoundingClientRect());
  return own.bottom > grid.top && own.top < grid.bottom ? [card.title] : [];
})"""


@pytest.fixture
def crops(tmp_path):
    """300 of `stop` and 3 of `yield`, in the order of their names and in tracks of three."""
    names = [("stop", x) for x in range(300)] + [("yield", x) for x in range(300, 303)]
    rows = [f"{x}.png,{x // 3},{name},{x / 1000}\n" for name, x in names]
    (tmp_path / "crops.csv").write_text("path,track,proposed,confidence\n" + "".join(rows))
    for _, x in names:
        Image.new("RGB", (8, 8), (x % 256, x // 256, 0)).save(tmp_path / f"{x}.png")
    return tmp_path


@pytest.fixture
def tab(crops, served, tabs):
    address = served(crops)

    def open_():
        page = tabs(address)
        expect(page.locator("#grid")).to_have_attribute("aria-busy", "false")
        expect(selected(page)).to_have_count(1)
        return page

    return open_


def selected(page):
    return page.locator(".card[aria-pressed=true]")


def card(page, number):
    return page.locator(f'.card[title="{number}.png"]')


def in_view(page):
    return {int(x[:-4]) for x in page.locator(".card").evaluate_all(_IN_VIEW)}


def scroll_to(page, number):
    while not card(page, number).count():
        count = page.locator(".card").count()
        page.locator(".card").last.scroll_into_view_if_needed()
        expect(page.locator(".card")).not_to_have_count(count)
    card(page, number).evaluate("x => x.scrollIntoView({ block: 'center' })")


def edits(page, crops):
    """For each, the label of each crop, once the page says that all are saved."""
    expect_saved(page)
    return [{int(name[:-4]): label for name, _, label in x["crops"]} for x in logged(crops)]


def labels(crops):
    with (crops / "labels.csv").open() as file:
        return {int(x["path"][:-4]): x["label"] for x in csv.DictReader(file)}


def test_select_all_reject_scroll_on_and_accept_touch_only_what_is_in_view(crops, tab):
    page = tab()
    shown = in_view(page)
    press(page, "Control+a", "x")
    (rejected,) = edits(page, crops)
    assert {0, 7} <= rejected.keys() <= shown
    expect(selected(page)).to_have_attribute("title", f"{len(rejected)}.png")
    assert min(in_view(page)) > len(rejected) - 8
    scroll_to(page, 200)
    press(page, "a")
    expect_told(page, "out of view")
    assert edits(page, crops) == [rejected]
    shown = in_view(page)
    press(page, "a")
    (accepted,) = edits(page, crops)[1]
    assert labels(crops) == {accepted: "stop"}
    assert accepted in shown


def test_a_selection_is_decided_only_as_far_as_it_is_in_view(crops, tab):
    page = tab()
    press(page, "a")
    card(page, 0).click()
    scroll_to(page, 100)
    card(page, 100).click(modifiers=["Shift"])
    shown = in_view(page)
    page.locator("#reject").click()
    expect_told(page, "and not the other")
    assert {100} <= edits(page, crops)[1].keys() <= shown
    assert labels(crops) == {0: "stop"}


def test_the_selection_goes_back_to_a_skipped_crop_and_then_to_none(crops, tab):
    page = tab()
    press(page, "n")
    expect(selected(page)).to_have_attribute("title", "300.png")
    press(page, "ArrowRight", "a", "a", "x", "u", "u")
    assert edits(page, crops) == [{301: "yield"}, {302: "yield"}, {300: ""}]
    expect(selected(page)).to_have_count(0)


@pytest.mark.parametrize("waits", [False, True])
def test_after_an_undo_the_next_key_is_about_that_same_crop(crops, tab, waits):
    page = tab()
    for key in ("a", "a", "Control+z", "x", "a", "a", "Control+z", "Control+z", "u"):
        press(page, key)
        if waits:
            expect_saved(page)
    assert edits(page, crops) == [{0: "stop"}, {1: ""}, {2: "unknown"}]


def test_an_undo_of_a_track_selects_the_crop_that_was_chosen(crops, tab):
    page = tab()
    press(page, "ArrowRight", "t", "a", "t")
    assert edits(page, crops) == [dict.fromkeys(range(3), "stop")]
    page.reload()
    page.locator("#undo").click()
    expect(selected(page)).to_have_attribute("title", "1.png")
    press(page, "x")
    assert edits(page, crops) == [{1: ""}]


def test_the_accept_button_saves_a_typed_class_and_only_once(crops, tab):
    page = tab()
    for text in ("yield", "my_own", ""):
        page.get_by_label("Relabel as").press_sequentially(text)
        page.get_by_role("button", name="Accept").click()
    press(page, "l", "Enter", "a", "l", "z", "Escape", "a")
    expect_saved(page)
    assert list(labels(crops).values()) == ["yield", "my_own", "stop", "my_own", "stop", "stop"]


def test_a_double_click_or_a_held_key_decides_one_crop(crops, tab):
    page = tab()
    page.locator("#reject").dblclick()
    for _ in range(3):
        page.keyboard.down("a")
    assert edits(page, crops) == [{0: ""}, {1: "stop"}]


def test_undo_and_redo_say_and_show_what_another_tab_did(crops, tab):
    page, other = tab(), tab()
    scroll_to(other, 250)
    card(other, 250).click()
    press(other, "x")
    expect(page.locator("#progress")).to_contain_text("1 rejected")
    for key, verb, verdict in (("Control+z", "Undone", ""), ("Control+y", "Redone", "rejected")):
        press(page, "n")
        expect(page.locator(".card")).to_have_count(3)
        press(page, key)
        expect_told(page, f"{verb}: rejecting 250.png. That edit was made in another tab")
        expect_told(other, f"In another tab: {verb}")
        expect(page.locator(".card.changed")).to_have_attribute("title", "250.png")
        expect(card(page, 250)).to_be_in_viewport()
        expect(card(page, 250)).to_have_attribute("data-verdict", verdict)


def test_a_tab_that_is_behind_neither_overwrites_nor_undoes(crops, tab):
    page, other = tab(), tab()
    with behind(page):
        press(other, "x")
        expect_saved(other)
        press(page, "a")
        expect_told(page, "Another tab was first, in rejecting 0.png")
        expect(page.locator("#saved")).to_have_text("No change made")
        press(other, "x")
        expect_saved(other)
        press(page, "Control+z")
        expect_told(page, "Another tab has made a change")
        expect(card(page, 1)).to_have_attribute("data-verdict", "rejected")
    assert edits(other, crops) == [{0: ""}, {1: ""}]


@pytest.mark.parametrize("after_saving", [False, True])
def test_a_cut_connection_loses_and_doubles_no_decision(crops, tab, after_saving):
    page, other = tab(), tab()
    with cut(page, "decide", after_saving=after_saving):
        press(page, "a", "x", "a", "Control+z", "u")
        expect(page.locator("#saved")).to_have_text("5 edits not saved yet")
        expect(page.locator("#banner")).to_contain_text("does not answer")
        assert len(logged(crops)) == after_saving
    assert edits(page, crops) == [{0: "stop"}, {1: ""}, {2: "unknown"}]
    expect(page.locator("#banner")).to_be_hidden()
    expect(other.locator("#progress")).to_contain_text("2 labelled, 1 rejected")
    assert labels(crops) == {0: "stop", 2: "unknown"}


def test_a_crop_whose_picture_was_cut_off_is_not_decided_until_it_comes(crops, tab):
    page = tab()
    jpeg_response = card(page, 119).locator("img")
    with cut(page):
        expect(page.locator("#banner")).to_be_visible()
        card(page, 119).click()
        expect(jpeg_response).to_have_js_property("complete", True)
        press(page, "a")
        expect_told(page, "nothing was decided")
    expect(jpeg_response).to_have_js_property("naturalWidth", 8)
    assert edits(page, crops) == []
