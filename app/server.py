"""The web application: every feature's pages and routes behind one guard."""

from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

import app.accounts.api
import app.accounts.pages
import app.datasets.api
import app.datasets.importing.api
import app.datasets.importing.pages
import app.datasets.pages
import app.experiments.api
import app.experiments.pages
import app.explanations.api
import app.explanations.pages
import app.feedback.api
import app.feedback.pages
import app.jobs.api
import app.jobs.pages
import app.masks.api
import app.masks.pages
import app.operations.api
import app.operations.pages
import app.patterns.api
import app.patterns.pages
import app.practice.api
import app.practice.pages
import app.review.api
import app.review.pages
import app.runs.api
import app.runs.pages
import app.team.api
import app.team.pages
import app.trust.api
import app.trust.pages
from app.home import Home
from app.jobs.broker import Broker
from app.settings import PACKAGE_ROOT
from app.web import errors
from app.web.errors import API_PREFIX
from app.web.guard import Guard
from app.web.turns import Turns

MAX_JSON_BYTES = 2**20

API_ROUTERS: list[APIRouter] = [
    app.operations.api.router,
    app.accounts.api.router,
    app.jobs.api.router,
    app.datasets.api.router,
    app.datasets.importing.api.router,
    app.masks.api.router,
    app.feedback.api.router,
    app.runs.api.router,
    app.explanations.api.router,
    app.patterns.api.router,
    app.review.api.router,
    app.practice.api.router,
    app.team.api.router,
    app.experiments.api.router,
    app.trust.api.router,
]
PAGE_ROUTERS: list[APIRouter] = [
    app.accounts.pages.router,
    app.jobs.pages.router,
    app.datasets.pages.router,
    app.datasets.importing.pages.router,
    app.masks.pages.router,
    app.feedback.pages.router,
    app.runs.pages.router,
    app.explanations.pages.router,
    app.patterns.pages.router,
    app.review.pages.router,
    app.practice.pages.router,
    app.experiments.pages.router,
    app.team.pages.router,
    app.trust.pages.router,
    app.operations.pages.router,
]


def create_app(home: Home, broker: Broker, extra_host: str = "localhost") -> FastAPI:
    web = FastAPI(
        title="Protoloupe",
        version=version("protoloupe"),
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,  # Both viewers load their scripts from a CDN.
        redoc_url=None,
        max_body_size=MAX_JSON_BYTES,
        exception_handlers=errors.HANDLERS,
    )
    web.state.home, web.state.broker, web.state.turns = home, broker, Turns()
    for router in API_ROUTERS:
        web.include_router(router, prefix=API_PREFIX)
    for router in PAGE_ROUTERS:
        web.include_router(router, include_in_schema=False)
    web.mount("/static", StaticFiles(directory=PACKAGE_ROOT / "static"))

    hosts = ["localhost", "127.0.0.1", "[::1]", extra_host]
    hosts += home.settings.allowed_hosts.replace(",", " ").split()
    hosts += filter(None, [urlsplit(home.settings.public_url).hostname])
    web.add_middleware(Guard, home=home)
    web.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    return web
