"""The product as a user installs it, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests import running
from tests.running import Commands, Server

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), *arguments], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_it_serves_imports_trains_and_explains(source, collection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", ROOT, "--out-dir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "--constraints", ROOT / "constraints.txt", package)
    monkeypatch.setattr(running, "COMMAND", tmp_path / "venv/bin/protoloupe")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    # A user's own folder of this name must not shadow ours.
    Path("app").mkdir()
    Path("app/__init__.py").write_text("raise SystemExit")

    commands = Commands(tmp_path / "home")
    with Server(commands) as server:
        commands.json("import", collection, "--name=drawn")
        commands.json("train", "drawn", "--set=main.epochs=2")
        picture = (collection / "images/mel_18.png").read_bytes()
        told = server.api.post("/runs/1/explanations", files={"file": ("mole.png", picture)})
        assert told.json()["prediction"] == "mel"
        for address in ("/runs/1/results", "/static/js/heat-maps.js"):
            assert server.api.get(server.url + address, follow_redirects=True).status_code == 200
