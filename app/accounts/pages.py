from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from app.accounts import credentials, log, passwords, service
from app.accounts.models import CredentialKind, Role, User
from app.home import Home
from app.web.addresses import client_address, public_origin
from app.web.dependencies import Administrator, CurrentHome, Reader, Reviewer
from app.web.errors import status_of
from app.web.guard import cookie_name
from app.web.rendering import page
from ml.errors import InputError

router = APIRouter()

Field = Annotated[str, Form()]


@router.get("/sign-in")
def sign_in_by_link(
    request: Request, home: CurrentHome, reader: Reader, token: str = ""
) -> Response:
    if not token:
        return page(request, "accounts/sign_in.html", name="", next="", error=None)
    user = credentials.holder_of(reader, token, CredentialKind.LINK)
    if user is None:
        raise HTTPException(
            401, "Open the link that `protoloupe serve` printed. Each start makes a new one."
        )
    return _begin_session(request, home, user)


@router.post("/sign-in")
def sign_in(
    request: Request, home: CurrentHome, name: Field = "", password: Field = "", next: Field = ""
) -> Response:
    try:
        user = passwords.check(home, name, password, client_address(request))
    except InputError as error:
        response = page(request, "accounts/sign_in.html", name=name, next=next, error=error)
        response.status_code = status_of(error)
        return response
    is_here = next.startswith("/") and not next.startswith(("//", "/\\", "/sign-in"))
    return _begin_session(request, home, user, next if is_here and next != "/" else None)


@router.get("/invitation")
def invitation(request: Request, session: Reader, token: str = "") -> Response:
    return _invitation_page(request, _invited(session, token), token, None)


@router.post("/invitation")
def accept_invitation(
    request: Request, home: CurrentHome, reader: Reader, token: Field = "", password: Field = ""
) -> Response:
    invited = _invited(reader, token)
    try:
        password_hash = passwords.hashed(password)
    except InputError as error:
        return _invitation_page(request, invited, token, error)
    with home.write() as session:
        user = _invited(session, token)
        service.set_password(session, user, password_hash, is_team=home.settings.is_team)
        credentials.revoke_all(session, user)
        log.record(session, "chose a password by a link", user_id=user.id)
    return _begin_session(request, home, user)


@router.post("/sign-out")
def sign_out(request: Request, home: CurrentHome, _: Reviewer) -> Response:
    with home.write() as session:
        credentials.revoke(session, request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/", 303)
    response.delete_cookie(cookie_name(request))
    return response


@router.get("/account")
def account_page(request: Request, session: Reader, user: Reviewer) -> Response:
    own = credentials.of_user(session, user)
    return page(request, "accounts/account.html", credentials=own, least=passwords.MIN_LENGTH)


@router.get("/people")
def people_page(request: Request, session: Reader, _: Administrator) -> Response:
    people = list(map(service.info, service.everyone(session)))
    return page(request, "accounts/people.html", people=people, roles=list(Role))


def _invited(session: Session, token: str) -> User:
    if user := credentials.holder_of(session, token, CredentialKind.INVITATION):
        return user
    raise HTTPException(
        401, "This link has been used, or has expired. Sign in, or ask for another."
    )


def _invitation_page(request: Request, user: User, token: str, error: Exception | None) -> Response:
    details = {"invited": user, "token": token, "error": error, "least": passwords.MIN_LENGTH}
    response = page(request, "accounts/invitation.html", **details)
    response.status_code = 400 if error else 200
    return response


def _begin_session(request: Request, home: Home, user: User, to: str | None = None) -> Response:
    where = f"{client_address(request)}, {request.headers.get('user-agent', '')}"
    with home.write() as session:
        secret = credentials.issue(session, user, CredentialKind.SESSION, where)
    response = RedirectResponse(to or ("/" if user.is_researcher else "/queue"), 303)
    response.set_cookie(
        cookie_name(request),
        secret,
        max_age=int(credentials.LIFETIMES[CredentialKind.SESSION].total_seconds()),
        httponly=True,
        secure=public_origin(request).startswith("https"),
    )
    return response
