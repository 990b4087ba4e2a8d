"""Turns away strangers and other sites before any of a request's body is read."""

from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.accounts import credentials
from app.datasets import members
from app.home import Home
from app.web.addresses import public_origin
from app.web.errors import API_PREFIX, refusal, unavailable

PUBLIC_PATHS = frozenset({"/sign-in", "/invitation", f"{API_PREFIX}/health"})
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
SIGN_IN_HINT = "Sign in first. Scripts send the header “Authorization: Bearer TOKEN”."
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "object-src 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, so two installations would sign each other out.
    return f"protoloupe-{request.url.port or 'session'}"


def secret_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    is_bearer = scheme.lower() == "bearer"
    return token.strip() if is_bearer else request.cookies.get(cookie_name(request), "")


class Guard:
    def __init__(self, app: ASGIApp, home: Home) -> None:
        self._app, self._home = app, home

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refused = await self._refuse(Request(scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_with_headers)

    async def _refuse(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path not in PUBLIC_PATHS and not path.startswith("/static/"):
            try:
                is_known = await run_in_threadpool(self._identify, request)
            except OperationalError as error:
                return unavailable(request, error)
            if not is_known:
                return refusal(request, 401, SIGN_IN_HINT, {"WWW-Authenticate": "Bearer"})
        if request.method not in SAFE_METHODS and _is_from_elsewhere(request):
            return refusal(request, 403, "This request came from another site.")
        return None

    def _identify(self, request: Request) -> bool:
        if not (secret := secret_of(request)):
            return False
        with self._home.read() as session:
            if user := credentials.holder_of(session, secret, *credentials.FOR_REQUESTS):
                request.state.user, request.state.viewer = user, members.viewer_for(session, user)
        return user is not None


def _is_from_elsewhere(request: Request) -> bool:
    # "same-site" is not enough: on localhost, every other port is the same site.
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("origin")
    if origin is None or origin == public_origin(request):
        return False
    return origin.partition("://")[2] != request.headers.get("host")
