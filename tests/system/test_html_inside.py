"""On the page, a slow call opens to what went on inside it."""
import time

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
