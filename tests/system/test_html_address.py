"""The page keeps the reader's place in its address."""
import pytest
from selenium.webdriver.common.keys import Keys

from test_html import ROW_HEIGHT, browser, caption, page, shared_browser  # noqa: F401
# flake8: noqa: F811


def chosen(page):
    return page.one(".details h2").text


def seen(page):
    return (page.texts("[aria-selected=true]"), page.texts("#title .tag"), chosen(page),
            page.one("#search").get_attribute("value"), page.one("#phase").get_attribute("value"),
            page.texts(".ruler span"), page.texts("[role=tabpanel] tr[aria-current=true]"))


def test_back_returns_from_a_caller_to_the_function(page):
    page.open("page.html", place="#function=tick")
    page.click("[aria-label=Functions] code", "nap")
    page.click("[aria-label=callers] code", "execute")
    for where, name in [("back", "nap"), ("back", "tick"), ("forward", "nap"),
                        ("forward", "execute")]:
        page.go(where)
        assert chosen(page) == name


def test_back_undoes_each_step_and_a_reload_keeps_it(page):
    page.open("page.html", place="#function=tick")
    steps = [lambda: page.click("[aria-label=Functions] code", "nap"),
             lambda: page.press("/", "nap"),
             lambda: page.click("option", "Phase: measure"),
             lambda: page.click("[role=tab]", "Threads"),
             lambda: page.click("td", "<b>helper</b>"),
             lambda: page.click("[role=tab]", "Timeline"),
             lambda: page.click("button", "Zoom in"),
             lambda: page.click("option", "Whole run")]
    history = []
    for step in steps:
        history.append(seen(page))
        step()
        now = seen(page)
        assert now != history[-1]
        page.go("refresh")
        assert seen(page) == now
    for before in reversed(history):
        page.go("back")
        assert seen(page) == before


def test_a_link_restores_the_zoom_and_another_function(page):
    page.pointer_at("canvas", 20, 2 * ROW_HEIGHT + 10).click().perform()
    page.click("[aria-label=Functions] code", "nap")
    zoomed = page.pixels()
    page.open("page.html", place="#" + page.driver.current_url.partition("#")[2])
    assert caption(page).startswith("execute ") and chosen(page) == "nap"
    assert page.pixels() == zoomed
    page.click("button", "Reset")
    page.go("back")
    assert page.pixels() == zoomed


def test_a_long_drag_is_one_step(page):
    page.click("[role=tab]", "Timeline")
    whole = page.texts(".ruler span")
    page.one(".chart").send_keys("+", (Keys.PAGE_UP + Keys.PAGE_DOWN) * 120)
    page.go("back")
    assert page.texts(".ruler span") == whole and page.place()["tab"] == "Timeline"


@pytest.mark.parametrize("tab", ["Functions", "Threads", "Timeline", "constructor"])
def test_nonsense_in_the_address_is_ignored(page, tab):
    first = chosen(page)
    page.open("page.html", place=f"#tab={tab}&function=%ff~9&zoom=1e99&span=7-x&thread=-1&phase=no")
    assert chosen(page) == first and page.all("[role=tabpanel] .card")


def test_focus_stays_in_a_panel_that_fills_the_window(page):
    page.open("page.html", width=400)
    page.click("[aria-label=Functions] code", "tick")
    for where in ("refresh", "back", "forward"):
        page.go(where)
        assert bool(page.all(".details")) == (where != "back")
    for key in [Keys.TAB] * 30 + ["/", "v"]:
        page.press(key)
        assert page.driver.execute_script("return document.activeElement.matches("
                                          "'body, .details, .details *')")


def test_a_panel_over_the_views_closes_when_the_focus_leaves(page):
    page.open("page.html", width=900)
    page.click("[aria-label=Functions] code", "tick")
    page.press("/")
    assert not page.all(".details")
