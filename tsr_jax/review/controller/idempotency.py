"""Applies a request once, however often the page retries it."""

import asyncio
import dataclasses
from collections.abc import Callable, Coroutine

from fastapi import Request, Response
from fastapi.routing import APIRoute

from tsr_jax.errors import TsrError

Handler = Callable[[Request], Coroutine[None, None, Response]]


@dataclasses.dataclass
class _TabState:
    """A tab sends its changes one at a time, so only its last answer can have been lost."""

    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    number: int = 0
    answer: Response | None = None


class IdempotentRoute(APIRoute):
    """A request's `Idempotency-Key` is the name of its tab, a colon, and a number that goes up."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_once(request: Request) -> Response:
            name, _, number = request.headers.get("idempotency-key", "").partition(":")
            if not number.isdecimal():
                return await handle(request)
            # Before the lock, which a request that was cut off halfway would hold for ever.
            await request.body()
            tab = request.app.state.tabs.setdefault(name, _TabState())
            async with tab.lock:
                if int(number) > tab.number:
                    tab.answer, tab.number = await handle(request), int(number)
                if int(number) < tab.number or not isinstance(tab.answer, Response):
                    raise TsrError("A later change has overtaken this one.")
                return tab.answer

        return handle_once
