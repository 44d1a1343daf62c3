"""What both pages share: static files, error responses and the server."""

import io
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import jinja2
import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image
from pydantic import BaseModel

from tsr_jax import storage
from tsr_jax.data.media import images
from tsr_jax.errors import TsrError
from tsr_jax.review.controller.security import SecurityMiddleware

_VIEW = Path(__file__).parent.with_name("view")


class UndoRequest(BaseModel):
    """An undo, or else a redo, from a tab that shows that revision."""

    undo: bool
    revision: int


def make_app(page: str, api: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.tabs = {}  # For `IdempotentRoute`.

    def error_response(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": storage.as_text(error)}, 400)

    for kind in (TsrError, OSError):
        app.add_exception_handler(kind, error_response)
    html = jinja2.Environment(loader=jinja2.FileSystemLoader(_VIEW)).get_template(page).render()
    app.get("/")(lambda: HTMLResponse(html))
    app.include_router(api, prefix="/api")
    app.mount("/view", StaticFiles(directory=_VIEW))
    return app


def jpeg_response(path: Path, longest_px: int) -> Response:
    """Re-encodes the image, so that a browser sees what a model does and no file is served raw."""
    image, file = Image.fromarray(images.decode(path)), io.BytesIO()
    image.thumbnail((longest_px, longest_px))
    image.save(file, "JPEG", quality=92)
    return Response(file.getvalue(), media_type="image/jpeg")


def serve(app: FastAPI, port: int, announce: Callable[[str], None]) -> None:
    """Runs until Ctrl-C. Port 0 is any free one."""
    key = secrets.token_hex(12)
    guarded = SecurityMiddleware(app, key)
    config = uvicorn.Config(guarded, log_level="warning", lifespan="off", ws="none")
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:  # So asyncio turns Nagle's delay off.
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            raise TsrError(f"Port {port}: {error.strerror}; choose another --port.") from error
        listener.listen()
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{key}/")
        uvicorn.Server(config).run([listener])
