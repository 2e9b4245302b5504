"""Who may ask: only the user's own browser, from the app's own pages."""

import secrets

from starlette.datastructures import URL, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_OPEN_AGAIN = "Copy the whole address that ordim printed when it started into your browser's address bar."


class Guard:
    """Refuses every request that lacks the key, names another host, or comes from another site."""

    def __init__(self, port: int) -> None:
        self._key, self._ticket = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        # A browser does not keep cookies apart by port, and leaves port 80 out of an address.
        self._cookie = f"ordim-{port}"
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")]
        self.address = f"http://{self._hosts[0]}/?key={self._key}"
        # Other users can see the command that opens a browser, so the key in it serves only once.
        self.first_address = f"http://{self._hosts[0]}/?key={self._ticket}"

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            request = HTTPConnection(scope)
            refusal = self._refusal(request)

            async def with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    headers = MutableHeaders(scope=message)
                    for name, value in _HEADERS.items():
                        headers.setdefault(name, value)
                    if not refusal:
                        self._admit(request, headers)
                await send(message)

            respond = PlainTextResponse(f"{refusal} {_OPEN_AGAIN}", 403) if refusal else app
            await respond(scope, receive, with_headers)

        return guarded

    def _refusal(self, request: HTTPConnection) -> str:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return "ordim answers only at this computer's own address."
        # A page at another port of this computer is of the "same-site", and sends the cookie too.
        is_own = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if not is_own or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "ordim takes no requests from other sites."
        given = request.query_params.get("key")
        if self._ticket and _is_same(given, self._ticket):
            self._ticket = ""
        elif not (_is_same(given, self._key) or self._has_cookie(request)):
            return "This request lacks ordim's key, which is new each time that it starts."
        return ""

    def _admit(self, request: HTTPConnection, headers: MutableHeaders) -> None:
        if self._has_cookie(request):
            return
        headers.append("set-cookie", f"{self._cookie}={self._key}; Path=/; HttpOnly; SameSite=Strict")
        if "location" in headers and _is_same(request.query_params.get("key"), self._key):
            headers["location"] = str(URL(headers["location"]).include_query_params(key=self._key))

    def _has_cookie(self, request: HTTPConnection) -> bool:
        return _is_same(request.cookies.get(self._cookie), self._key)


def _is_same(given: str | None, secret: str) -> bool:
    return given is not None and secrets.compare_digest(given.encode(errors="replace"), secret.encode())
