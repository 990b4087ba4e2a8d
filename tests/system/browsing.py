from playwright.sync_api import expect


def ready(locator):
    """An element, once its page's scripts are there to hear it being used."""
    expect(locator).to_be_visible()
    locator.page.wait_for_load_state()
    return locator


def click(page, name, role="button"):
    ready(page.get_by_role(role, name=name).first).click()
