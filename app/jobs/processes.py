"""Child processes that end with their parent, however it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable

from app.home import Home

# glibc otherwise hands each large tensor back to the kernel, and faults it in again in small pages.
KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def environment(home: Home) -> dict[str, str]:
    settings = {
        f"PROTOLOUPE_{name.upper()}": str(value)
        for name, value in home.settings.model_dump().items()
    }
    return KEEP_FREED_MEMORY | dict(os.environ) | settings


def module_command(module: str, *arguments: str) -> list[str]:
    # Without -P, a folder named `app` where the user stands would shadow ours.
    return [sys.executable, "-P", "-m", module, *arguments]


def start(home: Home, module: str, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        module_command(module, *arguments),
        env=environment(home),
        stdin=subprocess.PIPE,  # Closes when this process ends: see `when_parent_ends`.
        stdout=sys.__stderr__,  # A command's own stdout holds its report alone.
        process_group=0,  # Ctrl-C is for the parent to handle.
    )


def when_parent_ends(action: Callable[[], object]) -> None:
    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        action()

    threading.Thread(target=watch, daemon=True).start()
