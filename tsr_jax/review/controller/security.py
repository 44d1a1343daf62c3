"""ASGI middleware against cross-site requests, DNS rebinding and the machine's other users."""

import re
import secrets
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since SSH may forward another.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_MAX_BYTES = 8 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class SecurityMiddleware:
    """The key in the address keeps out the machine's other users, who share its loopback."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        if rejection := self._rejection(scope["path"], Headers(scope=scope)):
            await PlainTextResponse(*rejection)(scope, receive, send_with_headers)
        else:
            await self._app({**scope, "root_path": f"/{self._key}"}, receive, send_with_headers)

    def _rejection(self, path: str, headers: Mapping[str, str]) -> tuple[str, int] | None:
        host = headers.get("host", "")
        if not _OUR_HOST.fullmatch(host):
            return "The workbench answers only to 127.0.0.1 and localhost.", 403
        is_own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_own_page or headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench answers no other site. Paste its address into a new tab.", 403
        given = f"{path}/".split("/")[1].encode(errors="replace")
        if not secrets.compare_digest(given, self._key.encode()):
            return "Open the whole address that `tsr review` printed.", 403
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BYTES:
            return "A request has a stated length of at most 8 MiB.", 413
        return None
