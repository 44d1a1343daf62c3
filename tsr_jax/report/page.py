"""Renders a template to one HTML file that needs no other. All text is escaped."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from tsr_jax import storage


def write_page(path: Path, package: str, template: str, **values: object) -> None:
    """Renders a template of `package`, which may extend `page.html` here."""
    loaders = [jinja2.PackageLoader(name, "templates") for name in (package, "tsr_jax.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.2%}"
    environment.filters["number"] = "{:,}".format
    environment.filters["picture"] = _picture
    storage.write_text(path, environment.get_template(template).render(values))


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _picture(pixels: np.ndarray, kind: str = "PNG") -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=90)
    return data_uri(file.getvalue(), Image.MIME[kind])
