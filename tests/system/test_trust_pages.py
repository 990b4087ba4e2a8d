from PIL import Image
from playwright.sync_api import expect

from tests.running import Server
from tests.system.browsing import click, ready


def test_an_operating_point_its_report_and_a_picture_of_nothing(page, trained, tmp_path):
    Image.new("RGB", (300, 200), "white").save(blank := tmp_path / "blank.png")
    with Server(trained) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/runs/1/results")
        click(page, "Choose an operating point", "link")
        ready(page.get_by_role("slider")).fill("60")
        expect(page.locator("#price")).to_contain_text("catches 1 fewer")
        click(page, "Save as a new run")
        expect(page.get_by_role("heading", name="Run 2")).to_be_visible()

        ready(page.locator("[type=file]")).set_input_files(blank)
        expect(page.locator(".call")).to_contain_text("does not look like the images")
        told = server.get("/uploads/1")
        assert (told["unfamiliar"], len(told["evidence"])) == (True, 18)

        click(page, "Trust", "link")
        click(page, "Complete the report")
        expect(page.get_by_role("row", name="Set in the skin of another class")).to_be_visible()
        report = trained.json("report", 2, "--out", tmp_path / "report.html")
        assert report["probes"]["images"] == 8
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.get_by_text(report["findings"]["covering"])).to_be_visible()
        server.api.delete("/datasets/1").raise_for_status()
        assert server.get("/runs/2/trust")["sets"] == []
