"""What a request must show before it reaches the project."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 2**20

_OWN_HOSTS = ("127.0.0.1", "localhost")


class Guards:
    """Turns away other sites, other users and large requests, and marks every reply as private.

    Any site can make a browser send requests to loopback, and so can any user of this computer.
    Only the person who started the server has the token. Other users can read the command line
    of the browser that we open, so that gets a ticket instead, which buys the token once.
    """

    def __init__(self, app: ASGIApp, *, token: str, ticket: str, policy: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = ticket
        self._headers = {
            "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        respond = self._intercept(Request(scope)) or self._app
        await respond(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "")
        # Any port will do, so that an SSH tunnel may have another.
        name, _, port = host.partition(":")
        if name not in _OWN_HOSTS or not (port or "80").isdecimal():
            return PlainTextResponse("This page answers only to 127.0.0.1 and localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page takes no requests from other sites.", 403)
        if self._ticket and _carries(request, "ticket", self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}")
        if not _carries(request, "token", self._token):
            advice = "Open the whole address that fewlabel label printed. It is new at each start."
            return PlainTextResponse(advice, 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"A request may hold {MAX_REQUEST_BYTES:,} bytes.", 413)
        return None


def _carries(request: Request, name: str, secret: str) -> bool:
    return secrets.compare_digest(request.query_params.get(name, "").encode(), secret.encode())
