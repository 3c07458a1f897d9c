"""On the page, a slow call opens to what went on inside it."""
import re
import time
from datetime import datetime

import pytest
from selenium.webdriver.common.keys import Keys

from harness import build, phprof, report
from test_html import browser, choose, ns, shared_browser, show  # noqa: F401


def test_a_slow_call_opens_to_its_callees_its_waits_and_its_time_of_day(browser):  # noqa: F811
    phprof("run", "-q", "-p", "*", "-s", "nanosleep", "--", build("requests.c"), "disk")
    call = report("--view", "slowest", "-f", "handle")["slowest"][0]
    show(browser)
    choose(browser, "handle")
    browser.all("[aria-label='Slowest calls'] summary")[0].send_keys(Keys.ENTER)
    shown = {row["Function"]: row for row in browser.table("inside")}
    assert len(shown) == len(call["inside"]) == 5
    for callee in call["inside"]:
        assert shown[callee["name"]]["Calls"] == str(callee["calls"])
        assert ns(shown[callee["name"]]["Total"]) == callee["total_ns"]
    assert ns(browser.texts("[open] .figures dd")[0]) == call["blocked_ns"]
    began = call["start_unix_ns"] / 1e9
    seconds = {time.strftime("%F %T.", time.localtime(began + error)) for error in (-1e-5, 1e-5)}
    assert any(second in browser.one("[open]").text for second in seconds)
    browser.click("[aria-label=inside] code", "load_page")
    assert browser.one(".details h2 code").text == "load_page"


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("timed, frames", [("handle", ["read_disk", "handle"]),
                                           ("read_disk", ["read_disk"])])
def test_a_caller_is_named_once_timed_or_not(browser, debug, timed, frames):  # noqa: F811
    phprof("run", "-q", "-p", timed, "-s", "nanosleep", "--", build("requests.c", debug), "disk")
    show(browser)
    choose(browser, "nanosleep")
    browser.all("[aria-label='Slowest calls'] summary")[0].click()
    assert browser.texts("[open] .stack code") == frames
    call = report("--view", "slowest", "-f", "nanosleep")["slowest"][0]
    assert browser.texts("[open] .stack li:first-child .site") == [call["called_at"]]


def test_slow_calls_of_several_processes_have_their_time_of_day(browser):  # noqa: F811
    printed = phprof("run", "-q", "-p", "*", "--", build("requests.c"), "forks").stdout.split()
    show(browser)
    choose(browser, "handle")
    for summary in browser.all("[aria-label='Slowest calls'] summary")[:2]:
        summary.click()
    shown = sorted(datetime.fromisoformat(re.search("Began on (.*), local", text)[1]).timestamp()
                   for text in browser.texts("[open]"))
    assert 2 * len(shown) == len(printed)
    for began, before, after in zip(shown, printed[::2], printed[1::2]):
        assert int(before) / 1e9 - 0.002 <= began <= int(after) / 1e9 - 0.098
