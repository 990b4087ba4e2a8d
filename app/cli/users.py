from app.accounts import credentials
from app.accounts import service as accounts
from app.accounts.models import CredentialKind, Role
from app.cli import terminal
from app.datasets import members
from app.datasets import service as datasets
from app.home import Home


def token(*, as_json: bool) -> None:
    with terminal.open_home().write() as session:
        owner = accounts.owner(session)
        secret = credentials.replace(session, owner, CredentialKind.TOKEN, "protoloupe user token")
    terminal.print_json({"token": secret}) if as_json else print(secret)


def invite(name: str, role: str, shown: list[str], *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.write() as session:
        user, secret = accounts.invite(session, name, Role(role))
        for dataset in shown:
            members.add(session, datasets.find(session, dataset), user)
    _print_link(home, secret, as_json=as_json)


def reset(name: str, *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.write() as session:
        accounts.owner(session)
        secret = accounts.reset(session, accounts.named(session, name))
    _print_link(home, secret, as_json=as_json)


def list_users(*, as_json: bool) -> None:
    with terminal.open_home().read() as session:
        users = list(map(accounts.info, accounts.everyone(session)))
    if as_json:
        terminal.print_json(users)
    else:
        rows = ([each.name, each.role, "disabled" * each.disabled] for each in users)
        terminal.print_table(["name", "role", ""], rows)


def _print_link(home: Home, secret: str, *, as_json: bool) -> None:
    origin = home.settings.public_url.removesuffix("/") or "http://127.0.0.1:8000"
    link = f"{origin}/invitation?token={secret}"
    terminal.print_json({"link": link}) if as_json else print(link)
