"""What oncomart adds to Streamlit's server: sessions, sign-in and downloads."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect
from streamlit import net_util

from oncomart.presentation.serving.door import BrowserSession, Door, path_of, served_door
from oncomart.presentation.serving.downloads import fetch_offer
from oncomart.progress import note


def additions() -> dict[str, Any]:
    """The options of `streamlit.App`."""
    # To judge a request from another origin, Streamlit would ask outside hosts for our address.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    door = served_door()
    routes = [Route(path_of("download/{ticket}"), partial(fetch_offer, door))]
    if door.provider:
        from oncomart.presentation.serving.sign_in import SignIn

        routes += SignIn(door, door.provider).routes()

    @asynccontextmanager
    async def announce(_: object) -> AsyncIterator[None]:
        note(f"The dashboard is at {door.link()}\nPress Ctrl+C to stop it.")
        yield

    return {"routes": routes, "middleware": [Middleware(_Sessions, door)], "lifespan": announce}


class _Sessions:
    """Trades the printed link for a session, and ties each tab's connection to its session."""

    def __init__(self, app: ASGIApp, door: Door) -> None:
        self._app, self._door = app, door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if scope["type"] == "http" and "token" in request.query_params:
            return await self._follow_link(request)(scope, receive, send)
        if scope["type"] == "websocket" and (session := self._door.session(request.cookies)):
            return await self._keep_tab(session, scope, receive, send)
        return await self._app(scope, receive, send)

    def _follow_link(self, request: HTTPConnection) -> Response:
        view = request.url.remove_query_params("token")
        response = RedirectResponse(f"/{view.path.lstrip('/')}?{view.query}".rstrip("?"), 303)
        if self._door.redeem(request.query_params["token"]):
            key = self._door.begin(BrowserSession())
            response.set_cookie(self._door.cookie, key, path=path_of(""), httponly=True)
        return response

    async def _keep_tab(
        self, session: BrowserSession, scope: Scope, receive: Receive, send: Send
    ) -> None:
        async def close() -> None:
            session.tabs.discard(close)
            with suppress(OSError, RuntimeError, WebSocketDisconnect):  # it has just gone
                await send({"type": "websocket.close"})

        async def send_while_open(message: Message) -> None:
            if close in session.tabs:
                await send(message)

        session.tabs.add(close)
        try:
            await self._app(scope, receive, send_while_open)
        finally:
            session.tabs.discard(close)
