"""Who may call the server, and with how much."""

import ipaddress
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 32 * 2**20

_TOO_LARGE = f"A request may have at most {LARGEST_BODY // 2**20} MB."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    token: str
    names: frozenset[str] = frozenset({"localhost"})  # by which it may be reached, besides an address
    is_local: bool = True

    @classmethod
    def for_address(cls, token: str, address: str, names: Iterable[str]) -> Self:
        is_local = ipaddress.ip_address(address).is_loopback
        own = ["localhost"] if is_local else ["localhost", socket.gethostname()]
        return cls(token, frozenset(name.lower() for name in (*own, *names)), is_local)

    def refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_own(host):  # another site may have pointed its name at this computer
            return 403, "The Host header names another server. --allow-host adds a name."
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return 403, "The request's Origin is another site."
        path = request.scope["path"]
        if path.startswith("/api/"):
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":  # a picture's or a sound's element can send no header
                token = request.query_params.get("token", "") if path == "/api/media" else ""
            if not secrets.compare_digest(token.encode(), self.token.encode()):
                return 401, "The token is missing or wrong. Use the link that the server printed when it started."
        length = request.headers.get("content-length", "")
        return (413, _TOO_LARGE) if length.isdecimal() and int(length) > LARGEST_BODY else None

    def _is_own(self, host: str) -> bool:
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return name.lower() in self.names or ipaddress.ip_address(name).is_loopback or not self.is_local
        except ValueError:
            return False


@dataclass
class Guard:
    """ASGI middleware. There are no cookies, since a browser would send those to every port of this computer."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        size = 0

        async def receive_bounded() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > LARGEST_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self.access.refusal(HTTPConnection(scope))
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive_bounded, send_with_headers)
