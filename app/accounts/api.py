from datetime import timedelta

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from app.accounts import credentials, log, passwords, service
from app.accounts.credentials import CredentialInfo
from app.accounts.models import Credential, CredentialKind, Role, User
from app.accounts.service import Change, UserInfo
from app.database import fetch
from app.web.addresses import client_address, invitation_link
from app.web.dependencies import Administrator, CurrentHome, Reader, Reviewer
from app.web.guard import secret_of

router = APIRouter(tags=["accounts"])


class NewPassword(BaseModel, extra="forbid"):
    current: str = ""
    new: str


class NewToken(BaseModel, extra="forbid"):
    description: str = Field(min_length=1, max_length=200)
    days: int = Field(90, ge=1, le=3650)


class Token(BaseModel):
    token: str


class NewUser(BaseModel, extra="forbid"):
    name: str
    role: Role = Role.REVIEWER


class Invitation(BaseModel):
    user: UserInfo
    link: str


@router.get("/account")
def own_account(user: Reviewer) -> UserInfo:
    return service.info(user)


@router.put("/account/password", status_code=204)
def change_password(
    wanted: NewPassword, request: Request, home: CurrentHome, user: Reviewer
) -> None:
    """It ends your other sessions."""
    if user.password_hash:
        passwords.check(home, user.name, wanted.current, client_address(request))
    password_hash = passwords.hashed(wanted.new)
    with home.write() as session:
        own = session.get_one(User, user.id)
        service.set_password(session, own, password_hash, is_team=home.settings.is_team)
        ended = CredentialKind.SESSION, CredentialKind.INVITATION
        credentials.revoke_all(session, user, *ended, but=secret_of(request))
        log.record(session, "changed their password")


@router.get("/account/credentials")
def list_credentials(session: Reader, user: Reviewer) -> list[CredentialInfo]:
    """Your sessions and tokens."""
    return list(map(CredentialInfo.model_validate, credentials.of_user(session, user)))


@router.delete("/account/credentials/{credential_id}", status_code=204)
def revoke_credential(credential_id: int, home: CurrentHome, _: Reviewer) -> None:
    with home.write() as session:
        session.delete(credential := fetch(session, Credential, credential_id))
        log.record(session, f"revoked the {credential.kind} “{credential.description}”")


@router.post("/account/tokens", status_code=201)
def make_token(wanted: NewToken, home: CurrentHome, user: Reviewer) -> Token:
    with home.write() as session:
        log.record(session, f"made the token “{wanted.description}”")
        details = wanted.description, timedelta(days=wanted.days)
        return Token(token=credentials.issue(session, user, CredentialKind.TOKEN, *details))


@router.get("/users")
def list_users(session: Reader, _: Administrator) -> list[UserInfo]:
    return list(map(service.info, service.everyone(session)))


@router.post("/users", status_code=201)
def invite(wanted: NewUser, request: Request, home: CurrentHome, _: Administrator) -> Invitation:
    with home.write() as session:
        user, secret = service.invite(session, wanted.name, wanted.role)
    return Invitation(user=service.info(user), link=invitation_link(request, secret))


@router.patch("/users/{user_id}")
def change_user(user_id: int, wanted: Change, home: CurrentHome, _: Administrator) -> UserInfo:
    with home.write() as session:
        service.change(session, user := fetch(session, User, user_id), wanted)
    return service.info(user)


@router.post("/users/{user_id}/reset")
def reset_password(
    user_id: int, request: Request, home: CurrentHome, _: Administrator
) -> Invitation:
    with home.write() as session:
        secret = service.reset(session, user := fetch(session, User, user_id))
    return Invitation(user=service.info(user), link=invitation_link(request, secret))


@router.delete("/users/{user_id}/credentials", status_code=204)
def sign_out_everywhere(user_id: int, home: CurrentHome, _: Administrator) -> None:
    with home.write() as session:
        credentials.revoke_all(session, user := fetch(session, User, user_id))
        log.record(session, f"ended all sessions, tokens and links of {user.name}")
