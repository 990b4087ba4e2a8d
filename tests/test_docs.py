import re
from pathlib import Path

import typer.main

from app.cli.main import cli
from app.server import API_ROUTERS
from app.settings import Settings

REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text()


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_and_option_is_in_the_reference():
    for name, command in commands(typer.main.get_command(cli)):
        (row,) = re.findall(rf"^\| `{name}[ `].*", REFERENCE, re.MULTILINE)
        for option in command.params:
            spellings = [each for each in option.opts + option.secondary_opts if each[0] == "-"]
            assert spellings in ([], ["--json"]) or any(f"`{s}`" in row for s in spellings), name


def test_every_setting_is_in_the_reference():
    documented = set(re.findall(r"^\| `PROTOLOUPE_(\w+)`", REFERENCE, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_every_call_in_the_reference_exists():
    routes = {
        f"{method} {re.sub(r'{\w+}', '{id}', route.path)}"
        for router in API_ROUTERS
        for route in router.routes
        for method in route.methods
    }
    documented = set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /\S+)`", REFERENCE))
    assert documented
    assert documented <= routes
