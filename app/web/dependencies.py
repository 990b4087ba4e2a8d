from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request, Security
from fastapi.security import HTTPBearer
from sqlalchemy.orm import Session

from app.accounts.models import Role, User
from app.database import MAX_ID
from app.home import Home
from app.jobs.broker import Broker
from app.review.knowledge import Knowledge
from app.runs import service as runs
from app.web.guard import PUBLIC_PATHS

# Only so that the API's description names the scheme: the guard has read the header already.
_BEARER = Security(HTTPBearer(auto_error=False))


@dataclass(frozen=True)
class Rule:
    """Who may use a route. Every route that is not public names one."""

    role: Role

    async def __call__(self, request: Request, _bearer: Annotated[object, _BEARER]) -> User:
        user: User = request.state.user
        if not user.may_act_as(self.role):
            raise HTTPException(403, f"This takes the role of {self.role}.")
        return user


async def _home(request: Request) -> Home:
    home: Home = request.app.state.home
    return home if request.scope["path"] in PUBLIC_PATHS else home.seen_by(request.state.viewer)


async def _broker(request: Request) -> Broker:
    broker: Broker = request.app.state.broker
    return broker


CurrentHome = Annotated[Home, Depends(_home)]
CurrentBroker = Annotated[Broker, Depends(_broker)]


def _reader(home: CurrentHome) -> Iterator[Session]:
    with home.read() as session:
        yield session


Reader = Annotated[Session, Depends(_reader)]
Reviewer = Annotated[User, Depends(Rule(Role.REVIEWER))]
Researcher = Annotated[User, Depends(Rule(Role.RESEARCHER))]
Administrator = Annotated[User, Depends(Rule(Role.ADMINISTRATOR))]
PageNumber = Annotated[int, Query(ge=1, le=MAX_ID)]


def _knowledge(run_id: int, home: CurrentHome, session: Reader, user: Reviewer) -> Knowledge:
    return Knowledge.of_person(home, session, runs.finished(session, run_id), user)


OwnKnowledge = Annotated[Knowledge, Depends(_knowledge)]
"""A finished run, with what the signed-in reviewer has decided."""
