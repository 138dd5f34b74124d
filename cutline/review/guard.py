"""Keeping other users and other sites from reading the page or posting to it, and knowing who asks."""

import hmac
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from storage.errors import CutlineError
from tasks import limits
from tasks.sources.text import decode

LOOPBACK = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or a browser would keep the crops of someone erased
}
_BROWSER_LACKS_SECRET = "Open the link that `cutline review` printed when it started. It signs this browser in."
_PROXY_LACKS_SECRET = (
    "The sign-in proxy did not send Cutline's secret. `cutline review` prints the header as it starts."
)


@dataclass(frozen=True)
class Proxy:
    """A reverse proxy that signs editors in, and passes their names on."""

    origin: str
    header: str  # the HTTP header that carries the editor's name

    @classmethod
    def of(cls, url: str | None, header: str | None) -> "Proxy | None":
        if not url and not header:
            return None
        parts = urlsplit((url or "").lower())
        if not header or parts.scheme not in ("http", "https") or not parts.netloc or parts.path.strip("/"):
            raise CutlineError(
                "Behind a proxy, give both --editor-header and --public-url, the latter as in https://desk.example.org."
            )
        return cls(
            f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}", header
        )


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses strangers, and sets `editor` (perhaps empty) and `browser` in the request's state."""

    editor: str | None  # the name to use for a browser that has given none
    proxy: Proxy | None
    secret: str

    async def __call__(self, request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        if self._is_foreign(request):
            return PlainTextResponse("Cutline's review page answers only to itself, at its own address.", 403)
        if not self._has_secret(request):
            return PlainTextResponse(_PROXY_LACKS_SECRET if self.proxy else _BROWSER_LACKS_SECRET, 401)
        if "token" in request.query_params and request.method == "GET":
            return self._signed_in(request)
        if self.proxy:
            editor = decode(request.headers.get(self.proxy.header, "").encode("latin-1")).strip()
            if not editor:
                return PlainTextResponse(f"Sign in at {self.proxy.origin}: the request names no editor.", 403)
        else:
            editor = unquote(request.cookies.get("cutline-editor", "")).strip() or self.editor or ""
        request.state.editor = editor[: limits.NAME_CHARACTERS]
        request.state.browser = request.cookies.get("cutline-browser") or uuid.uuid4().hex
        response = await respond(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if "cutline-browser" not in request.cookies:
            response.set_cookie("cutline-browser", request.state.browser, httponly=True)
        return response

    def _has_secret(self, request: Request) -> bool:
        """Behind a proxy, the secret counts only in the header: whoever has it is trusted to say who the editor is."""
        offered = [request.headers.get("authorization", "").partition(" ")[2]]
        if not self.proxy:
            offered += [request.query_params.get("token", ""), request.cookies.get(_cookie_name(request), "")]
        return any(hmac.compare_digest(text.encode(), self.secret.encode()) for text in offered)

    def _signed_in(self, request: Request) -> Response:
        """The secret moves from the address into a cookie, so that an address can be passed on without it."""
        response = RedirectResponse(request.url.remove_query_params("token"), 303, HEADERS)
        if not self.proxy:
            response.set_cookie(_cookie_name(request), self.secret, max_age=30 * 24 * 3600, httponly=True)
        return response

    def _is_foreign(self, request: Request) -> bool:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        own = self.proxy.origin if self.proxy else f"http://{host}"
        # Against DNS rebinding: a site can point its own name at this machine, but its requests then carry that name.
        hosts = (*LOOPBACK, urlsplit(self.proxy.origin).hostname) if self.proxy else LOOPBACK
        if host.rsplit(":", 1)[0] not in hosts:
            return True
        return origin != own and (origin is not None or request.method not in ("GET", "HEAD"))


def _cookie_name(request: Request) -> str:
    """A browser shares cookies between ports, and each port may serve another archive."""
    return f"cutline-token-{request.url.port}"
