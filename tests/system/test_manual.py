"""The manual's commands, as they are printed, on drawn images under the names that it uses."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from app.cli.main import cli
from tests import drawn
from tests.running import Commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = re.findall(r"^(?:\.venv/bin/)?protoloupe (.*)", "".join(blocks), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_every_command_is_one_that_exists(page):
    for words in commands_in(page):
        command = typer.main.get_command(cli)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        _, left_over, _ = command.make_parser(command.context_class(command)).parse_args(words)
        assert not left_over


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        "README",
        *(f"docs/{name}" for name in ("reference", "review", "trust", "masks", "experiments")),
    ],
)
def test_the_commands_run(page, collection, tmp_path):
    installation, examples = Commands(tmp_path / "home"), commands_in(ROOT / f"{page}.md")
    (collection / "images/mel_18.png").copy(tmp_path / "mole.jpg")
    verbs = {words[0] for words in examples}
    if "import" not in verbs:
        for name in ("ham10000", "moles"):
            installation.json("import", collection, "--name", name)
        other = drawn.collection(tmp_path / "other", start=100)
        installation.json("import", other, "--name", "isic2017")
    if verbs & {"report", "operating-point"}:
        installation.json("train", "ham10000", "--classes", "mel,nv")
    for words in examples:
        words = [collection if word == "~/ham10000" else word for word in words]
        result = installation.run(*words, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
