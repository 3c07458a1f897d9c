"""The page shows what `report` does, and works by mouse and by keyboard, in a real browser."""
import json
import re
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from browser import chromium
from harness import HOOKS, PROGRAMS, build, phprof, preload, report, rows, workload
from reports import ESTIMATED

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
ROW_HEIGHT = 20
OUTSIDE = "(outside timed calls)"


@pytest.fixture(scope="module")
def shared_browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browser(shared_browser):
    yield shared_browser
    assert shared_browser.console() == []


def record(*flags, nap_ms=20):
    phprof("run", "-q", *flags, "--", build("page.c", HOOKS), nap_ms)


def show(browser, *arguments, **window):
    phprof("html", *arguments, "-o", "page.html")
    browser.open("page.html", **window)


@pytest.fixture
def page(browser):
    record("--timeline", 1000)
    show(browser)
    browser.click("button", "Wall time")
    return browser


def ns(text):
    """Equals any figure that rounds to this text."""
    number, unit = text.lstrip("~").replace(",", "").split()
    last_digit = 10.0 ** -len(number.partition(".")[2])
    return pytest.approx(float(number) * UNITS[unit], abs=0.5 * last_digit * UNITS[unit] + 1)


def choose(browser, name):
    browser.press("/", name, Keys.ENTER, Keys.ENTER)
    assert browser.one(".details h2").text == name


def caption(browser):
    return browser.one("[role=tabpanel] .caption").text


def test_sorting_and_paging(page):
    page.click("[role=tabpanel] th button", "Calls")
    assert page.table("Functions")[0].items() >= {"Function": "tick", "Calls": "302"}.items()
    page.click("[role=tabpanel] th button", "Calls")
    assert set(page.column("Functions", "Calls")) == {"1"}
    page.press("/", "filler")
    page.click("[role=tabpanel] th button", "Function")
    names = page.column("Functions", "Function")
    page.click("[role=tabpanel] .pager button", "Next")
    assert names + page.column("Functions", "Function") == [f"regionfiller {i}" for i in range(30)]
    assert page.texts("[role=tabpanel] .pager span") == ["21–30 of 30"]


def test_search_filters_the_table_and_marks_the_flame_graph(page):
    unmarked = page.pixels()
    page.press("/", "NAP")
    assert page.column("Functions", "Function") == ["nap"] and page.pixels() != unmarked
    functions = rows()
    timed_ns = functions["main"]["total_ns"] + functions["helper"]["total_ns"]
    share = float(page.one("[aria-label='Flame graph'] .aside").text.partition("% matches")[0])
    assert share == pytest.approx(100 * functions["nap"]["total_ns"] / timed_ns, abs=0.06)
    page.press(" nothing")
    assert "Nothing matches" in page.one("[aria-label=Functions]").text


def test_zooming_the_flame_graph_by_mouse(page):
    whole = page.pixels()
    page.pointer_at("canvas", 20, 2 * ROW_HEIGHT + 10).click().perform()
    assert caption(page).startswith("execute ") and page.one(".details h2").text == "execute"
    page.pointer_at("canvas", page.one("canvas").size["width"] - 2, 2 * ROW_HEIGHT + 10).perform()
    assert page.one(".tooltip code").text == "execute" and page.pixels() != whole
    page.click("button", "Zoom out")
    assert caption(page).startswith("main ")
    page.click("button", "Reset")
    assert caption(page).startswith("all ")


def test_zooming_the_flame_graph_by_keyboard(page):
    page.press("v")
    while page.focused().get_attribute("class") != "chart":
        page.press(Keys.TAB)
    page.press(Keys.DOWN, Keys.DOWN)
    while not caption(page).startswith("prepare "):
        before = caption(page)
        page.press(Keys.RIGHT)
        assert caption(page) != before
    page.press(Keys.ENTER, Keys.DOWN)
    assert re.fullmatch(r"tick .* total .* self · 301 calls", caption(page))
    page.pointer_at("canvas", 400, 2 * ROW_HEIGHT + 10).perform()
    assert page.one(".tooltip code").text == "prepare"
    page.press(Keys.ESCAPE)
    page.pointer_at("canvas", 20, 2 * ROW_HEIGHT + 10).perform()
    assert page.one(".tooltip code").text == "execute"


def test_tables_and_tabs_by_keyboard(page):
    names = page.column("Functions", "Function")
    page.press("/", Keys.ENTER, Keys.DOWN, Keys.ENTER)
    assert page.focused() == page.one(".details")
    assert names[1].endswith(page.one(".details h2").text)
    page.press(Keys.ESCAPE, Keys.PAGE_DOWN)
    assert page.one("[role=tabpanel] .pager span").text.startswith("21–40")
    page.press("v", Keys.RIGHT)
    assert page.texts("[aria-selected=true]") == ["Threads"]
    page.press("?")
    assert page.all("dialog")
    page.press(Keys.ESCAPE)
    assert not page.all("dialog")


def test_details_of_a_function(page):
    choose(page, "tick")
    lines = (PROGRAMS / "page.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "the busiest site" in text)
    callers = {row["Function"]: row["Calls"] for row in page.table("callers")}
    assert callers[f"preparepage.c:{line}"] == "300" and len(callers) == 3
    assert "No timed callee" in page.one("[aria-label=Callees]").text

    slowest = page.all("[aria-label='Slowest calls'] summary strong")
    assert len(slowest) == 5 and rows()["tick"]["max_ns"] == ns(slowest[0].text)

    page.one(".histogram").send_keys(Keys.LEFT * 24)
    counts = []
    for _ in page.all(".histogram > div"):
        counts.append(int(re.search(r"(\d+) calls?", page.one(".details .caption").text)[1]))
        page.press(Keys.RIGHT)
    assert sum(counts) == 302

    choose(page, "nap")
    page.all("[aria-label='Slowest calls'] summary")[0].click()
    assert page.texts("[open] .stack button") == ["execute", "main"]
    page.click("[open] .stack button", "execute")
    assert page.column("callees", "Calls") == ["4"]


def test_slowest_calls_are_dated_from_the_start_of_the_run(browser):
    phprof("run", "-q", "--", "sh", "-c", '"$0" 1; "$0" 200', build("page.c", HOOKS))
    show(browser)
    choose(browser, "nap")
    shown = [re.search(" at (.*?) in ", text)[1]
             for text in browser.texts("[aria-label='Slowest calls'] summary")]
    calls = json.loads(phprof("report", "-v", "slowest", "-f", "nap", "--format", "json").stdout)
    assert [call["start_ns"] for call in calls["slowest"]] == [ns(text) for text in shown]


def test_stacks_through_untimed_code(browser):
    phprof("run", "-q", "--stacks", "-s", "usleep", "--",
           build("page.c", "-fno-optimize-sibling-calls"))
    show(browser)
    choose(browser, "usleep")
    browser.all("[aria-label='Slowest calls'] summary")[0].click()
    assert {"execute", "main"} <= set(browser.texts("[open] .stack code"))


def test_names_stay_text(page):
    for typed, shown in {"</script><": "</script><script>document.title='taken'</script>",
                         "<!--": "<!--<script>", "<img": "<img src=x onerror=alert(1)>",
                         "=1+": "=1+1", "a;": "a;b", "[31m": r"\x1b[31mred",
                         "bad": 'bad\\xff"\\', "naïve": "naïve 計測"}.items():
        page.press("/", typed, Keys.ENTER, Keys.ENTER)
        assert page.column("Functions", "Function") == [f"region{shown}"]
        assert page.one(".details h2").text == shown
    assert page.driver.title == "page – phprof"
    assert "\x1b" not in Path("page.html").read_text(encoding="utf-8")


def test_the_policy_stops_other_scripts_and_all_loading(page):
    Path("other.css").write_text("body { display: none }")
    with open("page.html", "a") as html:
        html.write("<script>document.body.remove()</script><link rel=stylesheet href=other.css>")
    page.open("page.html")
    assert page.all("canvas")
    assert ["Content Security Policy" in message for message in page.console()] == [True, True]


def test_threads(page):
    page.click("[role=tab]", "Threads")
    assert page.column("Threads", "Thread") == ["page", "<b>helper</b>"]
    page.click("td", "<b>helper</b>")
    shown = {row["Function"]: row["Calls"] for row in page.table("Functions of the thread")}
    assert shown == {"helper": "1", "tick": "1"}


def test_restricting_to_a_phase(page):
    page.click("[role=tab]", "Phases")
    phases = report("--view", "phases")["phases"]
    assert page.column("Phases", "Phase") == ["warm <up>", "measure"]
    for phase, shown in zip(phases, page.table("Phases")):
        assert phase["total_ns"] == ns(shown["Total"])
        assert phase["rss_kb"] == pytest.approx(float(shown["RSS"].split()[0]) * 1024, rel=0.01)
    page.click("td", "measure")
    shown = {row["Function"].removeprefix("phase"): row["Calls"] for row in page.table("Functions")}
    assert shown == {name: str(row["calls"]) for name, row in rows("--phase", "measure").items()}
    page.press("/", "tick")
    for option, calls in (("Phase: warm <up>", "301"), ("Whole run", "302")):
        page.click("option", option)
        assert page.column("Functions", "Calls") == [calls]


def test_options_that_choose(browser):
    record()
    show(browser, "--function", "nap")
    assert browser.column("Functions", "Function") == ["nap"]
    show(browser, "--phase", "measure", "--function", "tick")
    assert browser.column("Functions", "Calls") == ["1"]
    assert browser.texts("#title .tag") == ["phase measure"]


def test_timeline(page):
    page.click("[role=tab]", "Timeline")
    page.one(".chart").send_keys(Keys.ESCAPE)
    assert caption(page).startswith("main ")
    page.press(Keys.DOWN)
    assert caption(page).startswith("prepare ")
    whole = page.texts(".ruler span")
    page.press(Keys.ENTER)
    assert page.texts(".ruler span") != whole
    page.pointer_at("canvas", 400, 2 * ROW_HEIGHT + 10).perform()
    assert page.one(".tooltip code").text == "prepare"
    page.press(Keys.RIGHT * 39, Keys.DOWN, Keys.RIGHT)
    assert caption(page).startswith("nap ")
    page.click("button", "Reset")
    assert page.texts(".ruler span") == whole


def test_ranks(browser):
    def seconds_of(rank, nap_ms):
        return preload([build("page.c", HOOKS), nap_ms],
                       {"PMI_RANK": rank, "PHPROF_RUN": "job"}).seconds

    seconds_of(1, 100 + round(1000 * max(seconds_of(0, 1), seconds_of(2, 1))))
    show(browser)
    browser.click("[role=tab]", "Ranks")
    assert "is rank 1" in browser.one("[aria-label=Ranks] .notice").text
    browser.press("/", "nap")
    [shown], nap = browser.table("Total time over ranks"), rows()["nap"]
    assert shown["Slowest rank"] == "1"
    for title in ("Min", "Mean", "Max"):
        assert nap[f"rank_{title.lower()}_ns"] == ns(shown[title])


def test_comparison(browser):
    record("-o", "before", "--repeat", 3, nap_ms=5)
    longest_ns = rows(*Path("before").iterdir())["nap"]["max_ns"]
    record("-o", "after", "--repeat", 3, nap_ms=20 + round(longest_ns / 1e6))
    show(browser, "--base", "before", "after")
    assert "3 new runs against 3 base runs" in browser.one("section[aria-label=Comparison]").text
    browser.press("/", "nap", Keys.ENTER, Keys.ENTER)
    changes = json.loads(phprof("diff", "--format", "json", "before", "after").stdout)["functions"]
    [change] = [row for row in changes if row["name"] == "nap"]
    [shown] = browser.table("Comparison")
    assert shown["Verdict"] == change["verdict"] and shown["By"].startswith("+")
    assert change["base_time_ns"] == ns(shown["Base time"])
    assert change["new_time_ns"] == ns(shown["New time"])
    assert browser.one(".details h2").text == "nap"


def test_estimates_are_marked(browser):
    show(browser, ESTIMATED)
    functions = report(ESTIMATED)["functions"]
    in_tree = {row["name"]: row for row in functions if row["kind"] not in ("timer", "phase")}
    assert {row["estimated"] for row in in_tree.values()} == {True, False}
    table = {shown["Function"]: shown for shown in browser.table("Functions")}
    for name, row in in_tree.items():
        shown = table[f"region{name}" if row["kind"] == "region" else name]
        assert shown["Total"].startswith("~") == row["estimated"]
        assert shown["Self"].startswith("~") == row["self_estimated"]
        assert shown["Calls"] == f"{row['calls']:,}"
    assert any("marked ~" in notice for notice in browser.texts("#summary .notice"))
    assert "Wall time" not in browser.texts("button")


def test_running_time_comes_first_and_waits_have_a_tab(browser):
    preload([build("serving.c", HOOKS)])
    show(browser)
    functions = rows()
    assert browser.column("Functions", "Function")[0] == "burn"
    for widest, key in [("main", "cpu_ns"), ("idle", "total_ns")]:
        browser.one(".chart").send_keys(Keys.ESCAPE, Keys.DOWN)
        shown = re.match(rf"{widest} (\S+ \S+) total", caption(browser))[1]
        assert functions[widest][key] == ns(shown)
        browser.click("button", "Wall time")
    browser.click("[role=tab]", "Waits")
    first = browser.table("Waits")[0]
    assert first["Function"] == "doze" and functions["doze"]["blocked_ns"] == ns(first["Blocked"])
    browser.click("[role=tab]", "Modules")
    assert browser.table("Modules")[0].items() >= {"Module": "serving",
                                                   "Busiest function": "burn"}.items()


def test_a_counted_function_has_only_its_count(browser):
    preload([*workload("calls", HOOKS), "leaf", 3_000_000], {"PHPROF_SAMPLE": 1})
    show(browser)
    browser.click("td", "leaf")
    assert browser.figures(".details") == {"Calls": "3,000,000"}
    assert browser.texts(".details h3") == ["Callers", "Callees"]


def test_an_incomplete_profile_says_so(browser):
    phprof("run", "-q", "-s", "kill", "--", "sh", "-c", "kill -KILL $$", check=False)
    show(browser)
    assert browser.texts("#title .tag") == ["incomplete"]
    assert browser.texts(".notice.warning") == report("--view", "callers")["notes"]


def test_a_profile_without_calls(browser):
    phprof("run", "-q", "-s", "absent", "--", "true")
    show(browser)
    assert browser.figures("#summary")["Calls"] == "0"
    for title in browser.texts("[role=tab]"):
        browser.click("[role=tab]", title)


def test_themes(page):
    def look():
        return page.one("body").value_of_css_property("background-color"), page.pixels()

    light = look()
    page.press("t")
    dark = look()
    assert dark[0] != light[0] and dark[1] != light[1]
    page.open("page.html", scheme="dark")
    page.click("button", "Wall time")
    assert look() == dark


def test_a_narrow_window(page):
    page.open("page.html", width=380)
    for title in page.texts("[role=tab]")[::-1]:
        page.click("[role=tab]", title)
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 380
    assert not page.all(".details")
    choose(page, "nap")
    page.click("button", "Close")
    assert not page.all(".details") and page.focused().text.startswith("nap")


@pytest.mark.parametrize("arguments, message", [
    ([], "-o FILE"),
    (["-o", "page.html", "missing.phprof"], "missing.phprof"),
    (["-o", "page.html", "--base", "missing"], "missing"),
    (["-o", "page.html", "--base", "phprof.out", "phprof.out", "phprof.out"], "one path"),
    (["-o", "page.html", "--function", "absent"], "absent"),
    (["-o", "missing/page.html"], "missing/page.html"),
])
def test_bad_requests_leave_the_old_page(arguments, message):
    record(nap_ms=0)
    Path("page.html").write_text("old")
    result = phprof("html", *arguments, check=False)
    assert result.status == 2 and message in result.stderr
    assert [path.read_text() for path in Path().glob("page.html*")] == ["old"]
