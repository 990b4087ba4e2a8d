"""Where people reach the server, which behind a proxy is not where it listens."""

from starlette.requests import Request


def public_origin(request: Request) -> str:
    public: str = request.app.state.home.settings.public_url
    return (public or str(request.base_url)).removesuffix("/")


def invitation_link(request: Request, secret: str) -> str:
    return f"{public_origin(request)}/invitation?token={secret}"


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""
