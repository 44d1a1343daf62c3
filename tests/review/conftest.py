import contextlib

import pytest
from fastapi.testclient import TestClient

from tests import roads
from tsr_jax.review.controller.guard import Guard
from tsr_jax.review.opening import opened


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
        with opened(path, **options) as app:
            yield TestClient(Guard(app, "key"), "http://127.0.0.1:8000/key/api/")

    return open_
