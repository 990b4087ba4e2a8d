"""Twenty reviewers decide once a second while a model trains, asking for what their pages do."""

import argparse
import html
import random
import re
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.running import Commands, wait_for
from tests.stack import Stack

REVIEWERS = 20


def signed_in(stack: Stack, number: int):
    body = {"name": f"simulated {number}", "invite": True}
    link = stack.ask("POST", "/datasets/1/members", body)["link"]
    form = {"token": link.partition("token=")[2], "password": "a long enough one"}
    with stack.client("none") as browser:
        (secret,) = browser.post(f"{stack.url}/invitation", data=form).cookies.values()
    return stack.client(secret)


def review(stack: Stack, client, seconds: int, waits: dict, errors: list) -> None:
    def timed(title: str, method: str, path: str, **options):
        started = time.perf_counter()
        response = client.request(method, path, **options)
        waits[title].append(time.perf_counter() - started)
        if not response.is_success:
            errors.append(response.status_code)
        return response

    queue, done = client.get("/runs/1/review/patches").json()["items"], set()
    pictures, chance = set(), random.Random()

    def catch_up() -> None:
        """As the page does behind the patch that it shows, one request of a kind at a time."""
        queue[5:] = timed("next patches", "GET", "/runs/1/review/patches").json()["items"]
        panel = timed("progress", "GET", f"{stack.url}/runs/1/review/progress").text
        for path in set(re.findall('src="/api/v1([^"]+)', html.unescape(panel))) - pictures:
            pictures.add(path)
            timed("picture", "GET", path)

    def load_ahead() -> None:
        for item in queue[:5]:
            if (
                path := f"/runs/1/images/{item['image_id']}/picture?cell={item['cell']}"
            ) not in pictures:
                pictures.add(path)
                timed("picture", "GET", path)
                timed("picture", "GET", f"{path}&crop=true")

    started, behind = time.monotonic() + chance.random(), {}
    for second in range(seconds):
        time.sleep(max(0, started + second - time.monotonic()))
        queue[:] = [item for item in queue if (item["image_id"], item["cell"]) not in done]
        done.add(((item := queue.pop(0))["image_id"], item["cell"]))
        said = chance.choice([{"verdict": "keep"}, {"verdict": "discard", "reason": "not_lesion"}])
        decision = {"image_id": item["image_id"], "box": item["box"], **said}
        timed("decision", "POST", "/datasets/1/decisions", json={"decisions": [decision]})
        for work in (catch_up, load_ahead):
            if work not in behind or not behind[work].is_alive():
                behind[work] = threading.Thread(target=work)
                behind[work].start()
    for thread in behind.values():
        thread.join()


def measure(stack: Stack, seconds: int) -> None:
    clients = [signed_in(stack, number) for number in range(REVIEWERS)]
    choices = stack.ask("GET", "/runs/1")["choices"] | {"settings": {"main.epochs": 1000}}
    job = stack.ask("POST", "/runs", choices)["job"]
    wait_for(lambda: stack.ask("GET", f"/jobs/{job}")["curves"], 900)
    waits, errors = defaultdict(list), []
    with ThreadPoolExecutor(REVIEWERS) as pool:
        list(pool.map(lambda client: review(stack, client, seconds, waits, errors), clients))
    print(f"  errors: {len(errors)}; the training is {stack.ask('GET', f'/jobs/{job}')['state']}")
    for title, each in waits.items():
        median, high = 1000 * np.quantile(each, [0.5, 0.95])
        print(f"  {title}: {len(each)} times, median {median:.0f} ms, 95% within {high:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="An installation with run 1 on data set 1.")
    parser.add_argument("--modes", nargs="+", default=["embedded", "team"])
    parser.add_argument("--seconds", type=int, default=30)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Commands(chosen.home).json("backup", backup := Path(scratch, "backup.tar"))
        for mode in chosen.modes:
            Path(scratch, mode).mkdir()
            Path(scratch, mode, "cache").symlink_to((chosen.home / "cache").resolve())
            print(mode)
            with Stack(Path(scratch, mode), backup, team=mode == "team") as stack:
                measure(stack, chosen.seconds)


if __name__ == "__main__":
    main()
