import re

import pytest

from app.accounts.models import CredentialKind
from app.server import API_ROUTERS, PAGE_ROUTERS
from app.web.dependencies import Rule

ROUTES = [("/api/v1" + route.path, route) for router in API_ROUTERS for route in router.routes]
ROUTES += [(route.path, route) for router in PAGE_ROUTERS for route in router.routes]
PUBLIC = "/api/v1/health", "/sign-in", "/invitation"
PRIVATE = [(path, route) for path, route in ROUTES if path not in PUBLIC]


def filled(path, number):
    return re.sub(r"{\w+}", str(number), path)


def rules_of(dependant):
    own = {dependant.call} if isinstance(dependant.call, Rule) else set()
    return own.union(*map(rules_of, dependant.dependencies))


def test_every_route_declares_one_rule():
    for path, route in PRIVATE:
        assert len(rules_of(route.dependant)) == 1, path


def test_a_stranger_gets_nothing_but_health(site):
    stranger = site.stranger()
    stranger.headers["Authorization"] = "Bearer guess"
    for path, route in PRIVATE:
        (method,) = route.methods
        assert stranger.request(method, filled(path, 1), content="{").status_code == 401, path
    assert stranger.get("/api/v1/health").status_code == 200
    assert stranger.get("/sign-in?token=guess").status_code == 401


@pytest.mark.parametrize("number", [0, 999, 10**30])
def test_an_unknown_id_is_not_found(client, number):
    for path, route in PRIVATE:
        if "_id}" in path and route.methods == {"GET"}:
            assert client.get(filled(path, number)).status_code == 404, path


def test_the_link_signs_in_and_signing_out_ends_the_session(site):
    browser = site.stranger()
    landed = browser.get(
        "/sign-in", params={"token": site.secret("researcher", CredentialKind.LINK)}
    )
    assert (landed.status_code, landed.url.query) == (200, b"")
    assert "httponly" in landed.history[0].headers["set-cookie"].lower()
    assert "unsafe" not in landed.headers["content-security-policy"]

    copied = site.stranger()
    copied.cookies = dict(browser.cookies)
    assert copied.get("/").status_code == 200
    browser.post("/sign-out")
    assert copied.get("/").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin", "Origin": "http://localhost:8000"}, 200),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.example"}, 400),
    ],
)
def test_requests_from_elsewhere_are_refused(client, headers, status):
    assert client.post("/api/v1/jobs/1/cancel", headers=headers).status_code == status


def test_only_an_administrator_reads_the_servers_disk(site, collection):
    body = {"path": str(collection), "name": "again"}
    assert site.signed_in("researcher").post("/api/v1/imports", json=body).status_code == 403
    assert site.signed_in("administrator").post("/api/v1/imports", json=body).status_code == 202


def test_an_oversized_request_is_refused(client):
    assert client.post("/api/v1/runs", json={"dataset": "x" * 2**20}).status_code == 413


def test_the_api_is_described_with_full_paths(client):
    described = client.get("/api/v1/openapi.json").json()["paths"]
    assert set(described) == {path for path, _ in ROUTES if path.startswith("/api/v1")}
