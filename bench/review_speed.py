"""How long a reviewer of the reference task waits, in Chromium, beside the plain epoch."""

import shutil
import time
from collections.abc import Sequence

import numpy as np
from playwright.sync_api import Page, sync_playwright

from bench import commands
from bench.commands import DATA
from ml.grid import IN_LESION_SHARE
from ml.images import lesion_shares, read_mask
from tests.running import Commands, Server

SECONDS_A_DECISION = 1
# From the event until the frame that shows its result has been painted.
STOPWATCH = """([type, selector]) => {
    window.waits = [];
    addEventListener(type, ({ timeStamp }) => {
        const painted = () => waits.push((performance.now() - timeStamp) / 1000);
        const check = () => document.querySelector(selector).ariaBusy === "false"
            ? setTimeout(painted) : requestAnimationFrame(check);
        requestAnimationFrame(check);
    });
}"""


def review_round(page: Page) -> list[float]:
    page.evaluate(STOPWATCH, ["keydown", "#stage"])
    for _ in range(50):
        time.sleep(SECONDS_A_DECISION)
        name = page.locator("#image-name").inner_text().partition(".")[0]
        cell = int((page.locator("#stage").get_attribute("data-place") or "").split()[1])
        shares = lesion_shares(read_mask(DATA / f"ham10000/masks/{name}_segmentation.png"), 16)
        page.keyboard.press("k" if shares[cell] >= IN_LESION_SHARE else "1")
    time.sleep(SECONDS_A_DECISION)
    return list(page.evaluate("waits"))


def retrain(page: Page) -> float:
    started = time.perf_counter()
    page.keyboard.press("t")
    page.locator("#sentence").wait_for(timeout=300_000)
    return time.perf_counter() - started


def what_if(page: Page) -> tuple[list[float], list[float]]:
    page.get_by_role("link", name="What if", exact=True).click()
    page.locator("#outcome[aria-busy=false]").wait_for()
    page.evaluate(STOPWATCH, ["click", "#outcome"])
    for index in (0, 9, 1, 10, 2, 11):
        time.sleep(SECONDS_A_DECISION)
        page.locator(".switches input").nth(index).click()
    for index in (3, 12, 4, 13, 5, 14):
        time.sleep(SECONDS_A_DECISION)
        page.locator(".switches button").nth(index).click()
        time.sleep(SECONDS_A_DECISION)
        page.locator("dialog .tile:visible").first.click()
    time.sleep(2 * SECONDS_A_DECISION)
    waits = page.evaluate("waits")
    return waits[:6], waits[7::2]


def show(name: str, seconds: Sequence[float]) -> None:
    median, high, most = 1000 * np.quantile(seconds, [0.5, 0.95, 1])
    print(
        f"{name}, {len(seconds)} times: median {median:.0f} ms, "
        f"95th percentile {high:.0f} ms, longest {most:.0f} ms"
    )


def main() -> None:
    chosen = commands.options(__doc__).parse_args()
    keys, retrainings = [], []
    with commands.installation(chosen.home) as protoloupe:
        baseline = commands.plain_seconds_per_image()
        protoloupe.run("import", DATA / "ham10000", "--name=ham10000")
        options = commands.training_options(chosen)
        first = protoloupe.run("train", "ham10000", *options, "--no-mask-loss").report
        with Server(Commands(protoloupe.home)) as server, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.link)
            page.goto(f"{server.url}/runs/{first['run']}/review")
            time.sleep(15)  # Reading the introduction, while the workers start.
            page.keyboard.press("Enter")
            for _ in range(2):
                page.get_by_role("link", name="Review", exact=True).click()
                page.wait_for_load_state()
                keys += review_round(page)
                retrainings.append(retrain(page))
                print(page.locator("#sentence").inner_text())
                time.sleep(10)  # Reading the result.
            switches, swaps = what_if(page)
        baseline = min(baseline, commands.plain_seconds_per_image())

    plain_epoch = baseline * first["summary"]["images"]["train"]
    print(f"plain epoch: {plain_epoch:.1f} s")
    show("key press to the next patch", keys)
    show("switching a prototype off", switches)
    show("swapping a prototype", swaps)
    for seconds in retrainings:
        print(f"retraining: {seconds:.1f} s, {seconds / plain_epoch:.3f} plain epochs")


if __name__ == "__main__":
    main()
