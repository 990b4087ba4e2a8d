from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from app.accounts import service
from app.accounts.models import CredentialKind
from app.web.dependencies import CurrentHome, Reader, Reviewer
from app.web.guard import cookie_name

router = APIRouter()


@router.get("/sign-in")
def sign_in(request: Request, home: CurrentHome, reader: Reader, token: str = "") -> Response:
    user = service.holder_of(reader, token)
    if user is None:
        raise HTTPException(
            401, "Open the link that `protoloupe serve` printed. Each start makes a new one."
        )
    with home.write() as session:
        secret = service.issue(session, user, CredentialKind.SESSION)
    response = RedirectResponse("/", 303)
    response.set_cookie(
        cookie_name(request),
        secret,
        max_age=int(service.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        secure=request.url.scheme == "https",
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, home: CurrentHome, _: Reviewer) -> Response:
    with home.write() as session:
        service.revoke(session, request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/", 303)
    response.delete_cookie(cookie_name(request))
    return response
