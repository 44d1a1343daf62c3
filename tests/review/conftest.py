import contextlib
import shutil
import socket
import threading

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from tests import roads
from tsr_jax.review.controller.security import SecurityMiddleware
from tsr_jax.review.opening import open_app

expect.set_options(timeout=30_000)


@pytest.fixture
def scan(tmp_path):
    """T1 with the dash at 83 m missing, T3, and a continuous line."""
    readings = roads.readings(roads.WITH_A_FAULT, 400, origin=roads.PARIS)
    return roads.write(tmp_path / "scan.csv", readings)


@pytest.fixture
def workbench():
    """Opens a path, and gives a client of its API."""

    @contextlib.contextmanager
    def open_(path, **options):
        with open_app(path, **options) as app:
            yield TestClient(SecurityMiddleware(app, "key"), "http://127.0.0.1:8000/key/api/")

    return open_


@pytest.fixture
def served():
    """Serves a path from this process, and gives its address."""
    with contextlib.ExitStack() as stack:

        def serve(path, **options):
            app = SecurityMiddleware(stack.enter_context(open_app(path, **options)), "key")
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/key/"

        yield serve


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "Install Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tabs(chromium, served):
    """Opens an address in a new tab. The tabs close before what they were served by."""
    errors, context = [], chromium.new_context(viewport={"width": 1366, "height": 720})

    def open_(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield open_
    context.close()
    assert not errors
