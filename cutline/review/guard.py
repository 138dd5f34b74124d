"""Keeping other sites from reading the page or posting to it."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

LOOPBACK = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or a browser would keep the crops of someone erased
}


async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    # A site can point its own name at this machine, and its requests then carry that name as their host.
    foreign_host = host.rsplit(":", 1)[0] not in LOOPBACK
    foreign_origin = origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD"))
    if foreign_host or foreign_origin:
        return PlainTextResponse("Cutline's review page answers only to itself, on this machine.", 403)
    response = await respond(request)
    response.headers.update(HEADERS)
    return response
