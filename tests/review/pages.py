"""Drives the workbench's pages in Chromium."""

import contextlib

from playwright.sync_api import expect

from tsr_jax.data.edits.edit_log import EditLog

_POINT = """async ([metres, column]) => {
  const { columns, yOf } = await import("./view/scan/camera.js");
  const { x, y } = document.getElementById("strips").getBoundingClientRect();
  return [x + columns()[column].x + 15.5 * columns()[column].step, y + yOf(metres / 0.4 + 0.5)];
}"""


def point(page, metres, column=0):
    return page.evaluate(_POINT, [metres, column])


def drag(page, from_m, to_m, column=0):
    page.mouse.move(*point(page, from_m, column))
    page.mouse.down()
    page.mouse.move(*point(page, to_m, column), steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def expect_told(page, text):
    expect(page.locator("#toast")).to_contain_text(text)


def expect_alarms(page, count):
    expect(page.locator("#alarm-count")).to_have_text(str(count))
    expect_saved(page)


def logged(folder):
    return [x.fields for x in EditLog(folder).done()]


@contextlib.contextmanager
def cut(page, path="**", *, after_saving=False):
    """No answer comes to the page. With `after_saving`, the requests still reach the workbench."""

    def lose(route):
        if after_saving:
            route.fetch()
        route.abort("connectionreset")

    page.route(f"**/api/{path}", lose)
    # Chromium takes up a route a little later.
    page.route("**/probe", lambda route: route.fulfill())
    while not page.evaluate("fetch('probe').then((x) => x.ok)"):
        pass
    yield
    page.unroute_all(behavior="wait")


@contextlib.contextmanager
def behind(page):
    """The page does not hear of what other tabs do."""
    with cut(page, "heartbeat"):
        expect(page.locator("#banner")).to_be_visible()
        yield
