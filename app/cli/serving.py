import contextlib
import importlib
import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator

import filelock
import threadpoolctl
import uvicorn

from app.accounts import credentials
from app.accounts import service as accounts
from app.accounts.models import CredentialKind
from app.cli import terminal
from app.experiments.advancing import advance_all
from app.home import Home
from app.jobs import processes
from app.jobs.broker import Broker
from app.jobs.reaper import reap
from app.jobs.workers import EmbeddedWorkers
from app.operations.housekeeping import tidy
from app.server import create_app
from ml.errors import InputError

REAP_SECONDS = 2
TIDY_SECONDS = 600
EVERY_ADDRESS = ("0.0.0.0", "::")

log = logging.getLogger(__name__)


def serve(host: str, port: int, *, browser: bool) -> None:
    home = terminal.open_home()
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(home.folder / "serve.lock", timeout=0))
        except filelock.Timeout as error:
            raise InputError(f"Protoloupe is already serving {home.folder}.") from error
        listener = stack.enter_context(_listen(host, port))
        # uvicorn raises SIGTERM again once it has stopped, which would skip the clean-up below.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())

        threading.Thread(target=_use_one_blas_thread, daemon=True).start()

        # A thread that is back from the database waits this long for its turn, at every query.
        sys.setswitchinterval(0.001)

        broker, workers = Broker(home), EmbeddedWorkers(home)
        broker.make_afresh()
        name = "localhost" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        app = create_app(home, broker, extra_host=name)
        stack.callback(workers.stop)
        if not home.settings.is_team:
            stack.enter_context(_repeating(workers.start_missing, REAP_SECONDS))
        stack.enter_context(_repeating(lambda: reap(home, broker), REAP_SECONDS))
        stack.enter_context(_repeating(lambda: advance_all(home), REAP_SECONDS))
        stack.enter_context(_repeating(lambda: tidy(home), TIDY_SECONDS))

        origin = home.settings.public_url.removesuffix("/")
        origin = origin or f"http://{name}:{listener.getsockname()[1]}"
        link = _owner_link(home, origin) or f"{origin}/sign-in"
        print(f"Protoloupe keeps its data in {home.folder}. Ctrl-C stops it. Sign in at:\n{link}")
        sys.stdout.flush()
        if browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        # No access log: it would hold the sign-in link.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=3,
            forwarded_allow_ips=home.settings.trusted_proxies,
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _use_one_blas_thread() -> None:
    """A review's matrices are small, and idle threads spin on the cores that pages need."""
    importlib.import_module("scipy.linalg")  # Slow, and it brings a BLAS of its own.
    threadpoolctl.threadpool_limits(1)


def work(queue: str) -> None:
    home = terminal.open_home()
    Broker(home)  # Says so if its address is missing.
    terminal.err.print(f"Working on the {queue} queue of {home.folder}. Ctrl-C stops it.")
    os.execve(
        sys.executable, processes.module_command("worker", queue), processes.environment(home)
    )


def _owner_link(home: Home, origin: str) -> str | None:
    """A team's logs are widely read, so there it is given only until someone can sign in."""
    with home.write() as session:
        owner = accounts.owner(session)
        credentials.revoke_all(session, owner, CredentialKind.LINK)
        if home.settings.is_team and accounts.has_administrator_with_password(session):
            return None
        return f"{origin}/sign-in?token={credentials.issue(session, owner, CredentialKind.LINK)}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    # Connections inherit it. Without it, each small response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_screen() -> bool:
    # Without one, `webbrowser` would start a text browser in this terminal.
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


@contextlib.contextmanager
def _repeating(chore: Callable[[], None], seconds: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                chore()
            except Exception:
                log.exception("A background chore failed, and will be tried again")
            stop.wait(seconds)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
