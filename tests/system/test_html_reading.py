"""The page tells apart what differs, and says what its figures leave out."""
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import HOOKS, WORKLOADS, build, phprof, preload, rows, workload
from reports import orchard, view
from test_html import browser, caption, ns, page, record, shared_browser, show  # noqa: F401
# flake8: noqa: F811


def test_a_vanished_function_has_its_own_figures_in_the_panel(browser):
    for side, names in {"before": ["old", "both"], "after": ["both", "young"]}.items():
        phprof("run", "-q", "-o", side, "--", build("named_marks.c"), *names)
    show(browser, "--base", "before", "after", place="#search=old")
    browser.all("[aria-label=Comparison] td")[0].click()
    for _ in range(2):
        assert browser.one(".details h2").text == "old"
        assert browser.figures("[aria-label='Base runs']")["Calls"] == "1"
        assert "not seen" in browser.one("[aria-label='New runs']").text
        browser.go("refresh")
    browser.open("page.html", place="#phase=young")
    assert set(browser.column("Comparison", "Verdict")) == {"new"}


def test_each_call_on_the_timeline_has_a_start_of_its_own(page):
    page.click("[role=tab]", "Timeline")
    page.one(".chart.tall").send_keys(Keys.DOWN, Keys.DOWN)
    starts = []
    for _ in range(5):
        page.press(Keys.RIGHT, Keys.ENTER)
        starts.append((caption(page).partition(" at ")[2], page.texts(".ruler span")[0]))
    assert caption(page).startswith("tick ")
    assert all(len(set(texts)) == 5 for texts in zip(*starts))


def test_the_timeline_shows_all_that_it_has_or_says_what_it_lacks(browser):
    record("--timeline", 1000)
    show(browser, place="#tab=Timeline")
    assert not browser.all("[aria-label=Timeline] .notice")
    assert ns(caption(browser).partition(" at ")[2]) == ns(browser.texts(".ruler span")[0]).expected
    assert caption(browser).startswith("main ")
    record("--timeline", 10)
    show(browser, place="#tab=Timeline")
    calls = sum(row["calls"] for row in rows().values() if row["kind"] != "phase")
    assert re.match(rf"Only the last \d\d? of {calls} ",
                    browser.one("[aria-label=Timeline] .notice").text)


@pytest.mark.parametrize("width", [400, 800, 1220, 1440])
def test_every_column_can_be_seen_and_sorted_by(page, width):
    page.open("page.html", width=width)
    headings = "table[aria-label=Functions] th button"
    for title in ("Mean", "p99", "Max"):
        page.click(headings, title)
        assert page.texts("[aria-label=Functions] [aria-sort=descending]") == [title]
    page.click("[aria-label=Functions] button", "All columns")
    assert set(page.texts(headings)) == set(page.table("Functions")[0])
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= width


def test_a_search_gives_its_share_with_and_without_callees(browser):
    phprof("run", "-q", "--", *workload("js"))
    show(browser, place="#search=json")
    said = browser.one("[aria-label='Flame graph'] .aside").text.replace("<0.1", "0.05")
    shares = re.fullmatch("(.*)% matches with callees, (.*)% without", said)
    own = sum(row["cpu_percent"] or 0 for row in view("flat", "-f", "*json*"))
    assert float(shares[1]) >= float(shares[2]) == pytest.approx(own, abs=0.051)


@pytest.mark.parametrize("width", [400, 1440])
def test_long_names_stay_distinct_and_are_found_as_shown(browser, width):
    preload([build("labels.cpp", HOOKS)])
    show(browser, width=width)
    browser.press("/", "put_away")
    labels = browser.column("Functions", "Function")
    assert {re.fullmatch(r".*put_away\(\.\.\) \[(.*)]", label)[1] for label in labels} == {
        "Apple", "Pear", "string"}
    for cell in browser.all("[aria-label=Functions] td.name"):
        assert cell.get_property("scrollWidth") <= cell.get_property("clientWidth")
    for label in labels:
        browser.open("page.html", width=width)
        browser.press("/", label)
        assert browser.column("Functions", "Function") == [label]


def test_functions_of_one_name_have_their_files(browser):
    preload([orchard()])
    show(browser, place="#search=helper")
    assert {re.sub(r":\d+", "", row["Function"]): row["Calls"]
            for row in browser.table("Functions")} == {"helper [orchard.c]": "1",
                                                       "helper [orchard_other.c]": "2"}


def test_idle_wrappers_have_no_threads_as_in_the_report(browser):
    phprof("run", "-q", "--", "g++", "-O2", "-c", WORKLOADS / "small.cpp")
    show(browser, place="#tab=Threads")
    assert "idle wrapper" in phprof("report", "--view", "threads").stdout
    assert {int(tid) for tid in browser.column("Threads", "TID")} == {
        row["tid"] for row in view("threads")}


def test_processes_are_ranked_by_their_work_and_can_be_chosen(browser):
    phprof("run", "-q", "--", "g++", "-O2", "-c", WORKLOADS / "small.cpp")
    show(browser, place="#tab=Processes")
    assert browser.column("Processes", "Program")[0] == "cc1plus"
    browser.click("[aria-label=Processes] td", "as")
    browser.press("/", "bfd_close")
    assert "bfd_close" in browser.column("Functions of the process", "Function")
    browser.click("[aria-label=Processes] td", "cc1plus")
    assert not browser.all("table[aria-label='Functions of the process']")
