import hashlib
import io
import shutil
import zipfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from app.database import Table
from app.operations import backup, tables
from ml.errors import InputError
from ml.progress import silent
from tests import drawn
from tests.app.conftest import Site
from tests.running import Commands

FIRST_SCHEMA = Path(__file__).parents[1] / "fixtures/first_schema.zip"


def state_of(home):
    with home.read() as session:
        rows = {
            name: session.execute(select(table).order_by(table.c.id)).all()
            for name, table in tables.in_order().items()
        }
    folders = (home.folder / name for name in backup.FOLDERS + backup.FOLDERS_LAST)
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return rows, {
        f.relative_to(home.folder): hashlib.sha256(f.read_bytes()).digest() for f in files
    }


def test_every_row_and_file_matches_after_a_restore_in_either_mode(
    any_site, team_servers, tmp_path
):
    client = any_site.signed_in("researcher")
    decision = {"image_id": 20, "box": [0.1, 0.1, 1 / 3, 0.2], "verdict": "keep"}
    client.post("/api/v1/datasets/1/decisions", json={"decisions": [decision]}).raise_for_status()
    client.post("/api/v1/runs/1/retrain").raise_for_status()
    rows, files = state_of(any_site.home)

    def change_meanwhile(*_):
        client.patch("/api/v1/datasets/1/images/1", json={"excluded": True}).raise_for_status()

    backup.back_up(any_site.home, tmp_path / "all.tar", change_meanwhile)

    for number, url in enumerate(("", team_servers[0].new_database())):
        site = Site(tmp_path / f"new {number}", database_url=url, broker_url=team_servers[1].url)
        backup.restore(site.home, tmp_path / "all.tar", silent)
        restored, its_files = state_of(site.home)
        assert "restored" in restored["events"].pop().text
        assert (restored, its_files) == (rows, files)
        # New rows get new ids.
        site.signed_in("administrator").post("/api/v1/users", json={"name": "b"}).raise_for_status()
        with pytest.raises(InputError, match="has data"):
            backup.restore(site.home, tmp_path / "all.tar", silent)
        site.home.engine.dispose()


@pytest.mark.parametrize("damage", ["cut short", "changed"])
def test_a_damaged_backup_restores_nothing(home, backup_file, tmp_path, damage):
    content = backup_file.read_bytes()
    spoilt = (
        content[: len(content) // 2] if damage == "cut short" else content.replace(b"IEND", b"IENd")
    )
    (tmp_path / "bad.tar").write_bytes(spoilt)
    before = state_of(home)
    with pytest.raises(InputError, match=r"not a whole backup|is damaged"):
        backup.restore(home, tmp_path / "bad.tar", silent)
    assert state_of(home) == before


def test_the_migrations_make_the_tables_that_the_code_expects(any_site):
    with any_site.home.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_a_folder_of_the_first_schema_opens_and_its_model_travels(trained, tmp_path):
    shutil.unpack_archive(FIRST_SCHEMA, old := tmp_path / "old")
    site = Site(old)
    client = site.signed_in("researcher")
    for path in ("/", "/datasets/1", "/datasets/1/team", "/runs/1/results", "/runs/1/review"):
        assert client.get(path).status_code == 200, path
    (example,) = client.get("/api/v1/valid-sets/1/examples").json()
    assert example["verdict"] == "keep"
    client.put("/api/v1/runs/1/prototypes/1/name", json={"name": "a blot"}).raise_for_status()
    item = client.get("/api/v1/evaluations/3/images").json()["items"][0]
    stored = client.get(f"/api/v1/evaluations/3/images/{item['image_id']}").json()
    images = zipfile.ZipFile(io.BytesIO(client.get("/api/v1/datasets/1/export").content))
    file = images.extract(f"images/{item['image']}", tmp_path)
    site.home.engine.dispose()

    Commands(old).json("bundle", "export", 1, "--out", tmp_path / "run.zip")
    run = trained.json("bundle", "import", tmp_path / "run.zip")["run"]

    (told,) = trained.json("explain", run, file)
    # Another processor may work in another precision.
    assert told["points"] == pytest.approx(stored["points"], abs=0.2)
    assert {each["prototype"]: each["name"] for each in told["evidence"]}[1] == "a blot"


def test_a_file_that_is_no_model_is_refused(client, collection, tmp_path):
    for content in (b"text", drawn.zipped(collection, tmp_path / "a.zip").read_bytes()):
        refused = client.post("/api/v1/runs/import", files={"file": ("a.zip", content)})
        assert "a.zip is not a whole model" in refused.json()["detail"]
    assert len(client.get("/api/v1/runs").json()) == 1
