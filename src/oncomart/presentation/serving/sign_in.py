"""Signing in and out through an OpenID Connect provider.

Streamlit's own sign-in keeps the identity in a cookie for 30 days, so it can neither be ended by
the server nor checked by a download. These routes take its place, with the same library.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from authlib.integrations.starlette_client import OAuth
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from oncomart.presentation.serving.access import PROBLEM_COOKIE, SIGN_IN, SIGN_OUT
from oncomart.presentation.serving.door import BrowserSession, Door, path_of
from oncomart.progress import note

_DEFAULTS = {
    "scope": "openid email profile",
    "prompt": "select_account",  # on a shared computer, the last reader's account is not assumed
    "code_challenge_method": "S256",
}


class SignIn:
    def __init__(self, door: Door, provider: Mapping[str, Any]) -> None:
        self._door, self._redirect_uri = door, provider["redirect_uri"]
        client = {n: provider[n] for n in ("client_id", "client_secret", "server_metadata_url")}
        options = _DEFAULTS | provider.get("client_kwargs", {})
        self._client = OAuth().register("provider", **client, client_kwargs=options)

    def routes(self) -> list[Route]:
        return [
            Route(path_of(SIGN_IN), self._start, methods=["POST"]),
            Route(path_of("oauth2callback"), self._finish),
            Route(path_of(SIGN_OUT), self._sign_out, methods=["GET", "POST"]),
        ]

    async def _start(self, request: Request) -> Response:
        view = request.query_params.get("view", "")
        request.session["view"] = view if re.fullmatch(r"\w*(\?.{,1500})?", view) else ""
        try:
            return await self._client.authorize_redirect(request, self._redirect_uri)
        except Exception as error:  # whatever it is, the reader must be told
            return self._failed(request, f"The provider could not be reached or used: {error}")

    async def _finish(self, request: Request) -> Response:
        if request.query_params.keys().isdisjoint(("code", "error")):  # back from signing out
            return _back(request)
        try:
            token = await self._client.authorize_access_token(request)
            if "userinfo" not in token:
                raise ValueError("The provider sent no identity token.")
        except Exception as error:
            return self._failed(request, str(error) or type(error).__name__)
        await self._door.end(request.cookies)
        key = self._door.begin(BrowserSession(dict(token["userinfo"]), token["id_token"]))
        response = _back(request)
        secure = self._redirect_uri.startswith("https:")
        response.set_cookie(self._door.cookie, key, path=path_of(""), secure=secure, httponly=True)
        response.delete_cookie(PROBLEM_COOKIE, path=path_of(""))
        return response

    async def _sign_out(self, request: Request) -> Response:
        response: Response = _back(request)
        if session := await self._door.end(request.cookies):
            with suppress(Exception):  # not every provider has a session to end
                response = await self._client.logout_redirect(
                    request, self._redirect_uri, session.id_token, client_id=self._client.client_id
                )
        response.delete_cookie(self._door.cookie, path=path_of(""))
        return response

    def _failed(self, request: Request, problem: str) -> Response:
        cause = " ".join(problem.split()).rstrip(":")[:300]
        note(f"A sign-in failed: {cause!r}")
        response = _back(request)
        response.set_cookie(PROBLEM_COOKIE, quote(cause), 60, path=path_of(""), httponly=True)
        return response


def _back(request: Request) -> Response:
    """To the view that the reader had asked for."""
    return RedirectResponse(path_of(request.session.pop("view", "")), 303)
