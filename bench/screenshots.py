"""The README's pictures, from an installation whose run 1 was trained on HAM10000."""

import argparse
import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.running import Commands, Server

FOLDER = Path(__file__).parents[1] / "docs/images"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    FOLDER.mkdir(exist_ok=True)
    with Server(Commands(parser.parse_args().home)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 780})
        page.goto(server.link)
        page.evaluate("localStorage.introduced = 'yes'")
        (melanoma, *_) = server.get("/evaluations/3/images?class=mel&outcome=correct")["items"]
        pages = {
            "train": ("/runs/1", "body"),
            "review": ("/runs/1/review", "body"),
            "explain": (f"/evaluations/3/images/{melanoma['image_id']}", "h2:text('most similar')"),
            "trust": ("/runs/1/trust", "body"),
        }
        for name, (path, top) in pages.items():
            page.goto(server.url + path)
            page.locator(top).evaluate("element => element.scrollIntoView()")
            page.wait_for_load_state("networkidle", timeout=120_000)
            Image.open(io.BytesIO(page.screenshot())).save(FOLDER / f"{name}.webp", quality=80)


if __name__ == "__main__":
    main()
