"""The page's heat map, and the range that is chosen in it."""
import re
import shlex

import pytest
from selenium.webdriver.common.keys import Keys

from harness import build, phprof, preload, rows
from lives import life
from reports import view
from test_html import browser, choose, ns, shared_browser, show  # noqa: F401

PLOT = ".heatmap .plot"
TOP_CELLS = """
    const canvas = document.querySelector(".heatmap canvas"), {width, height} = canvas;
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    const first = Math.floor(data.findIndex(value => value) / 4);
    return first % width / width;"""


@pytest.fixture(name="page")
def page_of_a_spike(browser):  # noqa: F811
    phprof("run", "-q", "--interval", "50ms", "-p", "request,early,late,stall", "--",
           build("spike.c"), 400, 400)
    show(browser, place="#function=request")
    browser.click("[role=tab]", "Over time")
    return browser


def slowest_interval():
    return max(view("intervals", "-f", "request"), key=lambda row: row["max_ns"] or 0)


def chosen_range(page):
    return [int(end) for end in page.place()["range"].split("-")]


def assert_table_is_the_report(page, *cut):
    shown, expected = {row["Function"]: row for row in page.table("Range")}, rows(*cut)
    assert shown.keys() == expected.keys()
    for name, row in expected.items():
        assert shown[name]["Calls"] == f"{row['calls']:,}"
        assert ns(shown[name]["Total"]) == row["total_ns"]
        if row["max_ns"]:
            assert ns(shown[name]["Max"]) == row["max_ns"]
            assert ns(shown[name]["p99"]).expected == pytest.approx(row["p99_ns"], rel=0.1)


def test_the_highest_cell_is_where_the_slow_request_ended(page):
    last = view("intervals", "-f", "request")[-1]
    place = slowest_interval()["start_ns"] / (last["start_ns"] + last["length_ns"])
    assert page.driver.execute_script(TOP_CELLS) == pytest.approx(place, abs=0.02)
    assert ns(re.search("slowest (.*)", page.one("[role=tabpanel] .caption").text)[1]) == (
        slowest_interval()["max_ns"])
    assert_table_is_the_report(page)
    before = page.pixels()
    page.click("[aria-label=Range] code", "late")
    assert page.pixels() != before


def test_the_command_on_the_page_reads_its_run_and_no_later_one(page):
    code, = (code for code in page.all("[role=tabpanel] code") if code.text.startswith("phprof"))
    expected = rows()["request"]["calls"]
    phprof("run", "-q", "--", *life("work=1"))
    assert rows(*shlex.split(code.text)[2:])["request"]["calls"] == expected


def test_a_dragged_range_is_what_report_shows_and_stays_in_the_address(page):
    width = page.one(PLOT).size["width"]
    page.pointer_at(PLOT, int(width * 0.95), 50).click_and_hold().move_by_offset(
        -int(width * 0.2), 0).release().perform()
    page.settle()
    start, end = chosen_range(page)
    assert 0 < start < end
    assert_table_is_the_report(page, "--from", f"{start}ns", "--to", f"{end}ns")
    table = page.table("Range")
    page.go("refresh")
    assert page.table("Range") == table and page.all(".heatmap .chosen")
    page.click("button", "Reset")
    assert "range" not in page.place() and not page.all(".heatmap .chosen")
    page.go("back")
    assert page.table("Range") == table


def test_the_keyboard_finds_the_spike_and_widens_the_range(page):
    spike = slowest_interval()
    page.one(PLOT).send_keys(Keys.ENTER)
    end = spike["start_ns"] + spike["length_ns"]
    assert chosen_range(page) == [spike["start_ns"], end]
    page.one(PLOT).send_keys(Keys.SHIFT, Keys.HOME)
    assert chosen_range(page) == [0, end]
    assert_table_is_the_report(page, "--to", f"{end}ns")
    page.press(Keys.ESCAPE)
    assert "range" not in page.place()


def test_a_range_that_is_nonsense_shows_all(page):
    for nonsense in "9-1", "x", "1e30-1e31":
        page.open("page.html", place=f"#tab=Over+time&range={nonsense}")
        assert len(page.table("Range")) == 4 and not page.all(".heatmap .chosen")


def test_a_page_of_a_stretch_has_only_what_intervals_keep(page):
    start = f"{slowest_interval()['start_ns']}ns"
    show(page, "--from", start)
    choose(page, "request")
    assert page.figures(".details")["Calls"] == f"{rows('--from', start)['request']['calls']:,}"
    assert not {"Threads", "Processes"} & set(page.texts("[role=tab]"))
    assert not page.all("canvas") and "Callers" not in page.texts(".details h3")


def test_no_intervals_no_tab(browser):  # noqa: F811
    preload(life("work=1"))
    show(browser)
    assert "Over time" not in browser.texts("[role=tab]")
