from playwright.sync_api import expect

from tests.running import Server
from tests.system.browsing import click, ready


def test_two_invited_reviewers_disagree_and_a_researcher_settles_it(page, trained):
    with Server(trained) as server:
        page.goto(server.link)
        click(page, "drawn", "link")
        click(page, "Reviewers", "link")
        for name, key in (("first", "Keep"), ("second", "ruler")):
            ready(page.get_by_label("A new reviewer's name")).fill(name)
            click(page, "Make their link")
            link = ready(page.get_by_label("Send them this link")).input_value()
            theirs = page.context.browser.new_page()
            theirs.goto(link)
            theirs.get_by_label("Password").fill("a long enough one")
            click(theirs, "Start reviewing")
            ready(theirs.get_by_role("dialog")).press("Escape")
            expect(theirs.locator("#stage img").first).to_be_visible()
            with theirs.expect_response(lambda response: response.request.method == "POST"):
                click(theirs, key)
            theirs.close()
            with page.expect_navigation():
                click(page, "Done", "link")

        expect(page.get_by_role("heading", name="1 disputed patch, 1 not settled")).to_be_visible()
        click(page, "Discard: ruler or marker")
        expect(page.get_by_text("Settled: ")).to_be_visible()
        click(page, "Make the valid set")
        expect(page.get_by_text("0 kept and 1 discarded")).to_be_visible()
        click(page, "Jobs", "link")
        expect(page.get_by_role("row", name="interactive")).to_be_visible()
