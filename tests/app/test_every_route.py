"""Every route, in both modes, on an installation that has one of everything."""

import csv
import io
import re
import shutil
import zipfile
from itertools import count
from types import SimpleNamespace

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from sqlalchemy import update

from app.accounts.models import Role
from app.datasets.models import Image
from app.explanations import service as explanations
from app.jobs import asking
from app.runs.models import Run
from tests import drawn
from tests.app.conftest import Site
from tests.app.test_access import PRIVATE, rules_of
from tests.running import Commands

MARKUP = '=1+1<script>alert("secret")</script>\\x{y}'
ROLES = list(Role)
IDS = {"image_id": 20, "evaluation_id": 3, "number": 0, "file": "table.csv"}


@pytest.fixture(scope="session")
def backup_file(_trained_folder, made_once):
    return made_once("everything.tar", lambda file: back_up_everything(_trained_folder, file))


def back_up_everything(trained_folder, file):
    """The data set, a class, an image and a person are all named in markup."""
    commands = Commands(shutil.copytree(trained_folder, file.with_name("home")))
    commands.json("discover", "drawn")
    site = Site(commands.home)
    client = site.signed_in("researcher")
    decision = {"image_id": IDS["image_id"], "box": [0, 0, 0.1, 0.1], "verdict": "keep"}
    for method, path, body in [
        ("POST", "datasets/1/decisions", {"decisions": [decision]}),
        ("POST", "datasets/1/valid-sets", None),
        ("POST", "datasets/1/segmentations", {}),
        ("POST", "datasets/1/practice", {}),
        ("POST", "runs/1/probes", None),
        ("POST", "datasets/1/members", {"name": MARKUP, "invite": True}),
        ("POST", "sweeps", {"dataset": 1, "objectives": ["lp"]}),
        ("POST", "imports/upload", {"name": MARKUP + "2"}),
        ("PUT", "discoveries/1/clusters/1/annotation?class=mel", {"patterns": [MARKUP]}),
        ("PUT", "runs/1/prototypes/1/name", {"name": MARKUP}),
        ("PATCH", "datasets/1/images/1", {"label": MARKUP}),
    ]:
        response = client.request(method, f"/api/v1/{path}", json=body)
        assert response.is_success, (path, response.text)
    with site.home.write() as session:
        run = session.get(Run, 1)
        run.dataset.name = MARKUP
        session.execute(update(Image).values(name=MARKUP + Image.name, credit=MARKUP))
    content = drawn.encoded(drawn.lesion()[0])
    explanations.receive(site.home, SimpleNamespace(id=2), run, MARKUP, content)
    site.home.engine.dispose()
    commands.json("backup", file)


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    """No worker runs here, and nothing may leave the machine."""
    monkeypatch.setattr(asking, "time", SimpleNamespace(monotonic=count(0, 10**6).__next__))
    monkeypatch.setenv("PROTOLOUPE_ARCHIVE_URL", "none://")


def call(client, path, route):
    (method,) = route.methods
    address = re.sub(r"{(\w+)}", lambda found: str(IDS.get(found[1], 1)), path)
    return client.request(method, f"{address}?run=1", json={}, follow_redirects=False)


@pytest.mark.parametrize("role", [Role.REVIEWER, Role.RESEARCHER])
def test_an_outsider_learns_nothing_and_changes_nothing(any_site, role):
    client = any_site.signed_in(role, datasets=())
    for path, route in PRIVATE:
        (rule,) = rules_of(route.dependant)
        response = call(client, path, route)
        assert call(any_site.stranger(), path, route).status_code == 401, path
        assert "secret" not in response.text, path
        if ROLES.index(rule.role) > ROLES.index(role):
            assert response.status_code in (403, 404), path
        elif "{" in path or "comparison" in path:
            # 422 is a body that was refused unread. The next test sends real ones.
            assert response.status_code in (404, 422), path


def test_an_outsider_is_refused_whatever_the_request_holds(any_site):
    client = any_site.signed_in("researcher", datasets=())
    client.post("/api/v1/imports/upload", json={"name": "own"}).raise_for_status()
    decision = {"image_id": IDS["image_id"], "box": [0, 0, 0.1, 0.1], "verdict": "keep"}
    file = {"file": ("a.png", drawn.encoded(drawn.lesion()[1]))}
    for method, path, options in [
        ("POST", "runs", {"json": {"dataset": MARKUP}}),
        ("POST", "runs/check", {"json": {"dataset": 1}}),
        ("POST", "sweeps", {"json": {"dataset": "1"}}),
        ("POST", "imports/upload", {"json": {"into": 1}}),
        ("POST", "imports/1/files", {"files": file}),
        ("POST", "runs/1/evaluations", {"json": {"dataset": 1}}),
        ("POST", "runs/1/explanations", {"files": file}),
        ("POST", "comparison/evaluations?run=1", {"json": {"dataset": 1}}),
        ("POST", "datasets/1/decisions", {"json": {"decisions": [decision]}}),
        ("POST", "datasets/1/settlements", {"json": decision}),
        ("POST", "datasets/1/members", {"json": {"name": "owner"}}),
        ("POST", "datasets/1/team/valid-sets", {"json": {"by": 2}}),
        ("POST", "datasets/1/images/1/mask/verdict", {"json": {"verdict": None}}),
        ("POST", "discoveries/1/clusters/1/discard", {"json": {"reason": "ruler"}}),
        ("PUT", "datasets/1/images/1/mask", {"files": file}),
        ("PUT", "discoveries/1/clusters/1/annotation", {"json": {"patterns": ["a"]}}),
        ("PUT", "runs/1/prototypes/1/name", {"json": {"name": "a"}}),
    ]:
        assert client.request(method, f"/api/v1/{path}", **options).status_code == 404, path


@pytest.mark.parametrize("role", ROLES)
def test_a_member_reads_what_their_role_allows_and_markup_stays_text(any_site, role):
    client, shown = any_site.signed_in(role), 0
    for path, route in PRIVATE:
        (rule,) = rules_of(route.dependant)
        if ROLES.index(rule.role) > ROLES.index(role):
            assert call(client, path, route).status_code in (403, 404), path
        elif route.methods == {"GET"}:
            response = call(client, path, route)
            assert response.status_code < 500, path
            assert response.status_code not in (401, 403), path
            assert "<script" not in "".join(response.headers.values()), path
            if "html" in response.headers.get("content-type", ""):
                assert "<script>" not in response.text, path
                shown += "&lt;script&gt;" in response.text
    assert shown > 15


def test_formulas_stay_text_in_exports(any_site):
    client = any_site.signed_in("researcher")
    exported = zipfile.ZipFile(io.BytesIO(client.get("/api/v1/datasets/1/export").content))
    paths = "comparison/table.csv", "comparison/predictions.csv", "discoveries/1/annotations.csv"
    tables = [client.get(f"/api/v1/{path}?run=1").raise_for_status().text for path in paths]
    for table in (*tables, exported.read("metadata.csv").decode()):
        cells = [cell for line in csv.reader(io.StringIO(table)) for cell in line if "1+1" in cell]
        assert cells
        assert not [cell for cell in cells if cell.startswith("=")]
    latex = client.get("/api/v1/comparison/table.tex?run=1").raise_for_status().text
    assert r"\textbackslash{}x\{y\}" in latex


def test_schemathesis_finds_no_server_error(any_site, request):
    headers = any_site.signed_in("administrator").headers
    headers = {"Authorization": headers["Authorization"], "Host": "localhost"}
    schema = schemathesis.openapi.from_asgi("/api/v1/openapi.json", any_site.app, headers=headers)
    operations = [each.ok() for each in schema.get_all_operations()]
    # What ends this client's access or reads the machine's disk, and then what deletes, last.
    skipped = ("/api/v1/imports", "/api/v1/account/credentials/{credential_id}")
    operations = [each for each in operations if each.path not in skipped]
    operations.sort(key=lambda each: each.method.upper() == "DELETE")
    examples = request.config.getoption("--fuzz-examples")

    for operation in operations:

        @settings(max_examples=examples, suppress_health_check=HealthCheck, phases=[Phase.generate])
        @given(
            operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE), st.booleans()
        )
        def check(case, with_real_ids):
            if with_real_ids:  # Or nearly every request would end at a 404.
                case.path_parameters = {
                    name: IDS.get(name, 1) for name in case.path_parameters or ()
                }
            case.call_and_validate(headers=headers, checks=[not_a_server_error])

        check()
