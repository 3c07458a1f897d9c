"""In Chromium and in Firefox, each figure on the page is that of the text commands."""
import json
import re
import shlex

import pytest
from selenium.webdriver.common.keys import Keys

import skips
from browser import FIREFOX, chromium, firefox
from harness import HOOKS, WORKLOADS, build, phprof, preload, report, workload
from reports import view
from test_html import choose, ns, record, show

SIZES = {"KiB": 1, "MiB": 2**10, "GiB": 2**20}
KEYS = {"Total CPU": "cpu", "Std dev": "stddev", "p99.9": "p999", "In kernel": "kernel",
        "Wall time": "wall", "Runs": "calls", "Growth": "peak_growth", "Share": "cpu_percent",
        "Parent": "parent_pid", "By": "slowdown_percent", "Noise": "noise_percent"}
BIN = re.compile(r"(?P<From>.*) to (?P<To>.*): (?P<Calls>\S+) calls? \((?P<calls_percent>.*)\) "
                 "(?P<time_percent>.*) of")


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    if request.param is firefox and not FIREFOX:
        pytest.skip("needs Firefox")
    with request.param() as started:
        yield started
        assert started.console() == []


class Above(float):
    """JSON has null for an endless figure."""

    def __eq__(self, figure):
        return figure is None or figure > float(self)


def value_of(text):
    """Equals any figure of JSON that reads so."""
    number, _, unit = text.lstrip("~").replace(",", "").replace("−", "-").partition(" ")
    if number == "–":
        return None
    if number == ">100.0%":
        return Above(100)
    if number.endswith("%"):
        return pytest.approx(0.025 if number[0] == "<" else float(number[:-1]), abs=0.051)
    if unit in SIZES:
        return pytest.approx(float(number) * SIZES[unit], rel=0.005)
    return ns(text) if unit else pytest.approx(float(number), abs=0.5)


def pairs(shown, printed):
    assert len(shown) == len(printed)
    return zip(shown, printed)


def assert_same(shown, row, **keys):
    """Every figure that is shown must be in the row; `keys` says where, if the title does not."""
    figures = {title: text for title, text in shown.items()
               if re.fullmatch(r"–|[~<>+−]*[\d,.]+(%| \w+)?", text)}
    assert figures
    for title, text in figures.items():
        key = (KEYS | keys).get(title, title.lower().replace(" ", "_"))
        key = re.sub("Δ_(.*)", r"\1_change_percent", key, flags=re.I)
        [found] = [name for name in (key, f"{key}_ns", f"{key}_kb") if name in row][:1]
        assert row[found] == value_of(text), (title, shown)


def assert_table(browser, label, column, rows, key="name", **keys):
    """Time outside all functions has no row in JSON."""
    shown = [row for row in browser.table(label) if not row[column].startswith("(outside")]
    assert shown
    for line in shown:
        [row] = [row for row in rows
                 if line[column] in (str(row[key]), f"{row.get('kind')}{row[key]}")]
        assert_same(line | {column: ""}, row, **keys)
    return shown


def check_summary(browser, whole):
    assert_same({title.removesuffix(" of the run"): text.removesuffix(" a call")
                 for title, text in browser.figures("#summary").items()},
                whole | {"calls": sum(row["calls"] or 0 for row in whole["functions"]),
                         "functions": len(whole["functions"])},
                **{"CPU time": "cpu", "Probe cost": "probe"})


def check_functions(browser, *options):
    whole = report(*options)
    check_summary(browser, whole)
    browser.click("[role=tab]", "Functions")
    compared = 0
    for line in browser.table("Functions"):
        found = [row for row in whole["functions"] if row["kind"] != "phase"
                 and line["Function"] in (row["name"], row["kind"] + row["name"])]
        if len(found) == 1:
            assert_same(line, found[0])
            compared += 1
    assert compared >= min(15, len(whole["functions"]) - 1)
    browser.click("[role=tab]", "Modules")
    assert_table(browser, "Modules", "Module", view("modules", *options))


def check_owners(browser, *options):
    browser.click("[role=tab]", "Threads")
    threads = view("threads", *options)
    first = assert_table(browser, "Threads", "TID", threads, "tid")[0]
    [thread] = [row for row in threads if str(row["tid"]) == first["TID"]]
    assert_table(browser, "Functions of the thread", "Function", thread["functions"])
    browser.click("[role=tab]", "Processes")
    assert_table(browser, "Processes", "PID", view("processes", *options), "pid")


def check_details(browser, name):
    choose(browser, name)
    [row] = view("flat", "-f", name)
    assert_same(browser.figures(".details"), row)
    callers = view("callers", "-f", name)
    shown = browser.table("callers")
    assert len(shown) == min(len(callers), 5)
    for line in shown:
        [caller] = [caller for caller in callers if line["Function"].endswith(
            f":{caller['line']}" if caller["line"] else caller["site"])]
        assert_same(line, caller)
    slowest = browser.texts("[aria-label='Slowest calls'] summary")
    for text, call in pairs(slowest, view("slowest", "-f", name)):
        assert_same(re.match("(?P<Duration>.*) at (?P<Start>.*?) in ", text).groupdict(), call)
    browser.one(".histogram").send_keys(Keys.LEFT * 24)
    bins = []
    for _ in browser.all(".histogram > div"):
        bins.append(BIN.match(browser.one(".details .caption").text))
        browser.press(Keys.RIGHT)
    for found, expected in pairs([found for found in bins if found["Calls"] != "0"],
                                 view("histogram", "-f", name)):
        assert_same(found.groupdict(), expected)


@skips.needs_libsqlite3
def test_timed_calls(browser):
    phprof("run", "-q", "-s", "sqlite3_*", "--", "sqlite3", ":memory:",
           stdin=WORKLOADS / "orders.sql")
    show(browser)
    check_functions(browser)
    assert [row["name"] for row in view("flat")][:19] == [
        name for name in browser.driver.execute_script(
            "return Array.from(document.querySelectorAll('[aria-label=Functions] td code'), "
            "code => code.textContent)") if "outside" not in name][:19]
    check_owners(browser)
    browser.click("[role=tab]", "Functions")
    check_details(browser, "sqlite3_step")


def check_range(browser):
    """The command under the table must give the same figures. Bands make percentiles coarse."""
    command = shlex.split(browser.one("[aria-label='Functions in the range'] .hint code").text)
    assert command[:2] == ["phprof", "report"]
    expected = view("flat", *command[2:])
    shown = browser.table("Range")
    assert len(shown) == min(len(expected), 20)
    for line in shown:
        [row] = [row for row in expected
                 if line["Function"] in (row["name"], row["kind"] + row["name"])]
        for title in ("p50", "p99"):
            text = line.pop(title)
            figure = None if text == "–" else pytest.approx(ns(text).expected, rel=0.1, abs=1)
            assert row[f"{title}_ns"] == figure
        assert_same(line, row)


def test_over_time(browser):
    """For one of two processes, in intervals that do not end on whole milliseconds."""
    phprof("run", "-q", "--interval", "50.4ms", "-p", "request,early,late,stall", "--",
           build("spike.c"), 100, 100, 2)
    chosen = ["--pid", view("slowest", "-f", "stall")[0]["pid"]]
    show(browser, *chosen, place="#tab=Over+time&function=request")
    check_range(browser)
    browser.one(".heatmap .plot").send_keys(Keys.HOME)
    for row in view("intervals", "-f", "request", *chosen):
        while int(browser.place()["range"].split("-")[0]) < row["start_ns"]:
            browser.press(Keys.RIGHT)
        caption = re.fullmatch(r"(\S+)s to (\S+)s \(.*\): \S+ timed calls?(?:, the slowest (.*))?",
                               browser.one("[role=tabpanel] .caption").text)
        assert [float(end) * 1e9 for end in caption.group(1, 2)] == pytest.approx(
            [row["start_ns"], row["start_ns"] + row["length_ns"]], abs=6e5)
        assert row["max_ns"] == value_of(caption[3] or "–")
        check_range(browser)


def test_over_time_in_a_phase(browser):
    record("--interval", "20ms")
    show(browser, place="#tab=Over+time&phase=measure")
    check_range(browser)


@skips.needs_zydis
def test_values(browser):
    phprof("run", "-q", "--by", "take=arg1/int,take=result/int", "--", build("values.c"), "numbers")
    show(browser)
    choose(browser, "take")
    for key in ("arg1", "result"):
        values = [row for row in view("values") if row["key"] == key]
        assert len(assert_table(browser, f"by {key}", "Value", values, "value")) == len(values)
    browser.click("[aria-label='by result'] code", "0")
    [callers] = [row["callers"] for row in values if row["value"] == "0"]
    for line, caller in pairs(browser.table("callers of the value"), callers):
        assert line["Called from"].endswith(caller["called_at"])
        assert_same(line, caller)


def test_the_overview_and_its_flame_graph(browser):
    phprof("run", "-q", "--", *workload("js"))
    show(browser)
    check_functions(browser)
    browser.click("[role=tab]", "Functions")
    nodes, parent = view("tree"), None
    for _ in range(4):
        browser.one("[aria-label='Flame graph'] .chart").send_keys(Keys.DOWN)
        shown = re.match(r"(?P<name>\S+) (?P<CPU>.*) total CPU · (?P<Share>\S+) · (?P<self_cpu>.*) "
                         "self", browser.one("[aria-label='Flame graph'] .caption").text)
        [node] = [node for node in nodes if (node["parent"], node["name"]) == (parent, shown[1])]
        assert_same(shown.groupdict(), node)
        parent = node["id"]


@pytest.mark.skipif(skips.perf_events_are_refused(), reason="needs perf events")
def test_measured_durations_are_no_estimates_beside_an_estimated_total(browser):
    phprof("run", "-q", "--", build("first_run.c"), "library")
    show(browser)
    choose(browser, "malloc")
    shown = browser.figures(".details")
    assert {title for title, text in shown.items() if "~" in text} == {"Total", "Self", "Self CPU"}
    assert "~" not in browser.one(".details .caption").text


def test_phases_and_waits(browser):
    record()
    show(browser)
    browser.click("[role=tab]", "Waits")
    assert_table(browser, "Waits", "Function", view("flat"))
    browser.click("[role=tab]", "Phases")
    assert_table(browser, "Phases", "Phase", view("phases"))
    browser.click("td", "measure")
    check_functions(browser, "--phase", "measure")
    check_owners(browser, "--phase", "measure")


@pytest.mark.parametrize("phase", [None, "measure"])
def test_ranks(browser, phase):
    for rank in range(3):
        preload([build("page.c", HOOKS), 5 + 10 * rank], {"PMI_RANK": rank, "PHPROF_RUN": "job"})
    options = ["--phase", phase] if phase else []
    show(browser, place=f"#tab=Ranks&search=nap&phase={phase or ''}")
    [nap] = view("flat", "-f", "nap", *options)
    nap |= {"excess": nap["rank_max_ns"] - nap["rank_mean_ns"],
            "imbalance": 100 * (nap["rank_max_ns"] / nap["rank_mean_ns"] - 1)}
    assert_table(browser, "Total time over ranks", "Function", [nap], Min="rank_min",
                 Mean="rank_mean", Max="rank_max")
    assert_table(browser, "Processes", "PID", view("processes", *options), "pid")
    text = phprof("report", *options, env={"LC_ALL": "C.UTF-8"}).stdout
    assert browser.one("[aria-label=Ranks] .notice").text in text


@pytest.mark.parametrize("phase", [None, "measure"])
def test_comparison(browser, phase):
    record("-o", "before", "--repeat", 3, nap_ms=2)
    record("-o", "after", "--repeat", 3, nap_ms=10)
    show(browser, "--base", "before", "after")
    if phase:
        browser.click("option", f"Phase: {phase}")
    changes = json.loads(phprof("diff", "--format", "json", "before", "after",
                                *["--phase", phase] * bool(phase)).stdout)["functions"]
    shown = browser.table("Comparison")
    assert len(shown) == min(len(changes), 20)
    for line, change in zip(shown, changes):
        assert (line["Verdict"], line["Cause"]) == (change["verdict"], change["cause"] or "")
        assert_same(line, change)


def test_a_rank_is_busy_only_in_the_chosen_phase(browser):
    for rank in range(2):
        preload([build("page.c", HOOKS), 20], {"PMI_RANK": rank, "PHPROF_RUN": "job"})
    phprof("merge", "-o", "merged")
    show(browser, "merged", place="#tab=Ranks&phase=warm <up>")
    for process in view("processes"):
        [phase] = view("phases", "--pid", process["pid"], "-f", "warm*")
        [shown] = [row for row in browser.table("Ranks") if row["Rank"] == str(process["rank"])]
        assert phase["total_ns"] == ns(shown["Busy"])
