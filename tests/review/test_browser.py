"""The whole workbench, from the command to Chromium."""

import pytest
from playwright.sync_api import expect

import tsr_jax
from tests import samples
from tests.review.pages import drag, expect_alarms, point

pytestmark = pytest.mark.browser


def start(start_tsr, *arguments):
    server = start_tsr("review", *arguments, devices=1)
    address = server.stdout.readline().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    return server, address


def test_correct_undo_reload_retrain_and_export(scan, tmp_path, start_tsr, tabs):
    flags = scan, "--retrain_steps=4", "--rehearsal_km=0.6", "--road=<b>D1</b>"
    server, address = start(start_tsr, *flags)
    page, other = tabs(address), tabs(address)
    expect(page.locator("#name")).to_have_text("scan.csv · <b>D1</b>")
    expect_alarms(page, 1)
    page.keyboard.press("n")
    expect(page.locator("#dismiss")).to_be_enabled()
    page.mouse.move(*point(page, 97.2, 1))
    expect(page.locator("#values")).to_contain_text("0+097.2")
    expect(page.locator("#values")).to_contain_text("T1 (3 m dashes")

    page.keyboard.press("b")
    drag(page, 83.2, 85.6)
    expect_alarms(page, 0)
    expect_alarms(other, 0)
    page.keyboard.press("Control+z")
    expect_alarms(page, 1)
    page.reload()
    page.get_by_role("button", name="Redo").click()
    expect_alarms(page, 0)
    drag(page, 110, 110, column=2)
    page.keyboard.press("3")
    expect(page.locator("#selection")).to_contain_text("T2, set by hand")
    page.keyboard.press("d")
    expect(page.locator("#restore")).to_be_enabled()
    expect(page.locator("#saved")).to_have_text("Saved")

    server.kill()
    server.wait()
    page.keyboard.press("c")
    expect(page.locator("#saved")).to_have_text("1 edit not saved yet")
    page.close(), other.close()
    page = tabs(start(start_tsr, *flags)[1])
    expect(page.locator("#alarms .dismissed")).to_have_count(1)
    drag(page, 2, 30)
    page.keyboard.press("End")
    page.keyboard.down("Shift")
    expect(page.locator("#strips")).to_have_attribute("aria-busy", "false")
    drag(page, 350, 350)
    page.keyboard.up("Shift")
    page.keyboard.press("c")
    expect(page.locator("#progress")).to_have_text("0.35 of 0.40 km checked")

    page.get_by_role("button", name="Retrain").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#proposal")).to_contain_text("pixels in 80 m held out", timeout=200_000)
    expect(page.locator("#proposal")).to_contain_text("Checker")
    for name in ("Paint model", "Checker"):
        page.get_by_label(name).check()
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#models")).to_contain_text("paint_1.safetensors · checker_1.safetensors")
    page.locator("#outcome code", has_text="paint_1").wait_for()
    page.get_by_role("button", name="Close").click()

    page.get_by_role("button", name="Export", exact=True).click()
    page.get_by_role("button", name="Export report").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="segments.csv").click()
    assert download.value.path().read_text().count('"T2"') == 1
    types = tsr_jax.survey(scan, tmp_path / "out", road="<b>D1</b>").segments["type"].to_pylist()
    for name in ("segments.csv", "intervals.csv", "repaint.csv"):
        (exported,) = scan.parent.glob(f"*.review/exports/report_1/{name}")
        assert (tmp_path / "out" / name).read_text() == exported.read_text()
    assert types[:13] == ["T1"] * 8 + ["T2"] + ["T1"] * 4


def test_crops_are_labelled_from_the_keyboard(tmp_path, start_tsr, tabs):
    crops = samples.write_harvest(tmp_path / "crops")
    page = tabs(start(start_tsr, crops)[1])
    page.get_by_role("button", name="stop").click()
    expect(page.locator(".card")).to_have_count(4)
    expect(page.locator("#grid")).to_have_attribute("aria-busy", "false")
    for key in "xatl":
        page.keyboard.press(key)
    page.keyboard.type("<b>x</b>\n\n")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.reload()
    expect(page.locator(".card b")).to_have_text(["rejected", "stop", "<b>x</b>", "<b>x</b>"])
    assert page.locator(".card img").first.evaluate("x => x.decode().then(() => x.naturalWidth)")
    assert (crops / "labels.csv").read_text().splitlines()[1:] == [
        "1_0.png,<b>x</b>,1",
        "1_1.png,<b>x</b>,1",
        "2_1.png,stop,2",
    ]
