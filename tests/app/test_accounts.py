from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from app.accounts import credentials, passwords, service
from app.accounts.models import Credential, CredentialKind, SignInAttempt
from app.database import now
from tests.app.conftest import Site

PASSWORD = "a long enough one"


def accept(site, link, password=PASSWORD):
    browser = site.stranger()
    assert browser.get(link).status_code == 200
    form = {"token": link.partition("token=")[2], "password": password}
    return browser, browser.post("/invitation", data=form)


def invited(site, name="Reviewer A"):
    body = {"name": name, "invite": True}
    return site.signed_in("researcher").post("/api/v1/datasets/1/members", json=body).json()


def sign_in(site, password=PASSWORD, **more):
    form = {"name": " reviewer  a", "password": password, **more}
    return site.stranger().post("/sign-in", data=form, follow_redirects=False)


def test_a_reviewers_link_leads_to_their_queue_and_works_once(any_site):
    link = invited(any_site)["link"]
    bearer = {"Authorization": f"Bearer {link.partition('token=')[2]}"}
    assert any_site.stranger().get("/api/v1/account", headers=bearer).status_code == 401
    assert accept(any_site, link, "short")[1].status_code == 400

    _, landed = accept(any_site, link)

    assert landed.url.path == "/runs/1/review"
    assert any_site.stranger().get(link).status_code == 401
    assert sign_in(any_site, next="/runs/1").headers["location"] == "/runs/1"
    assert sign_in(any_site, next="//elsewhere.example").headers["location"] == "/queue"


def test_a_reset_ends_the_old_password_and_sessions(site, client):
    member = invited(site)
    browser, _ = accept(site, member["link"])
    accept(site, client.post(f"/api/v1/users/{member['user']}/reset").json()["link"], "x" * 12)
    assert browser.get("/").status_code == 401
    assert (sign_in(site).status_code, sign_in(site, "x" * 12).status_code) == (400, 303)


@pytest.mark.parametrize("how", ["expiry", "revoking", "disabling"])
def test_sessions_and_tokens_end(site, client, how):
    member = invited(site)
    browser, _ = accept(site, member["link"])
    token = browser.post("/api/v1/account/tokens", json={"description": "a script"}).json()["token"]
    (script := site.stranger()).headers["Authorization"] = f"Bearer {token}"
    assert script.get("/api/v1/account").json()["name"] == "reviewer a"
    if how == "expiry":
        with site.home.write() as session:
            session.execute(update(Credential).values(expires_at=now() - timedelta(seconds=1)))
    elif how == "revoking":
        for each in browser.get("/api/v1/account/credentials").json():
            browser.delete(f"/api/v1/account/credentials/{each['id']}").raise_for_status()
    else:
        client.patch(f"/api/v1/users/{member['user']}", json={"disabled": True})
        assert sign_in(site).status_code == 400
    assert (browser.get("/").status_code, script.get("/").status_code) == (401, 401)


def test_guessing_is_stopped_for_a_while(any_site, monkeypatch):
    monkeypatch.setattr(passwords, "GUESSES_FOR_A_NAME", 2)
    accept(any_site, invited(any_site)["link"])
    tries = [sign_in(any_site, each).status_code for each in ("no", "no", PASSWORD)]
    with any_site.home.write() as session:
        session.execute(update(SignInAttempt).values(created_at=now() - passwords.WINDOW))
    assert [*tries, sign_in(any_site).status_code] == [400, 400, 429, 303]


def test_a_teams_logged_link_ends_once_an_administrator_has_a_password(any_site):
    with any_site.home.write() as session:
        secret = credentials.issue(session, service.owner(session), CredentialKind.LINK)
    body = {"name": "an administrator", "role": "administrator"}
    accept(
        any_site,
        any_site.signed_in("administrator").post("/api/v1/users", json=body).json()["link"],
    )
    response = any_site.stranger().get("/sign-in", params={"token": secret})
    assert response.status_code == (401 if any_site.home.settings.is_team else 200)


def test_behind_a_tls_proxy(trained):
    site = Site(trained.home, public_url="https://lab.example")
    link = invited(site)["link"]
    # As a proxy that passes on neither the scheme nor the host.
    proxy = TestClient(site.app, "http://127.0.0.1:8000", follow_redirects=False)
    form = {"token": link.partition("token=")[2], "password": PASSWORD}
    refused = proxy.post("/invitation", data=form, headers={"Origin": "https://else.example"})
    accepted = proxy.post("/invitation", data=form, headers={"Origin": "https://lab.example"})
    assert link.startswith("https://lab.example/invitation")
    assert (refused.status_code, accepted.status_code) == (403, 303)
    assert "secure" in accepted.headers["set-cookie"].lower()
    assert proxy.get("/sign-in", headers={"Host": "lab.example"}).status_code == 200
    site.home.engine.dispose()


def test_the_log_says_who_changed_what(any_site):
    researcher, outsider = any_site.signed_in("researcher"), any_site.signed_in("researcher", ())
    researcher.patch("/api/v1/datasets/1/images/1", json={"label": "nv"})
    researcher.delete("/api/v1/datasets/1").raise_for_status()
    deleted, relabelled, *_ = researcher.get("/api/v1/log").json()["items"]
    assert (deleted["who"], deleted["what"]) == ("researcher 1", "deleted drawn")
    assert "relabelled bcc_0.png from “bcc” to “nv”" in relabelled["what"]
    assert outsider.get("/api/v1/log").json()["items"] == []
