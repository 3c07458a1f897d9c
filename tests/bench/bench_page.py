"""Writing the page and opening it in Chromium, for a real and for a huge profile."""
import time

from bench import measure
from bench.bench_reports import huge_profile, js_profile
from bench.measure import Row, benchmark, in_turns, plain
from browser import chromium
from harness import PHPROF


def seconds_to_open(page):
    """In a new browser, from asking for the file until the table and the flame graph are drawn."""
    with chromium() as browser:
        start = time.perf_counter()
        browser.open(page)
        seconds = time.perf_counter() - start
        assert browser.table("Functions") and browser.all("canvas") and not browser.console()
        return seconds


@benchmark("page-js", js_profile, 100, None)
@benchmark("page-huge", huge_profile, 2000, 3000)
def write_and_open(make_profile, most_to_write_ms, most_to_open_ms):
    profile = make_profile()
    page = profile.with_suffix(".html")
    [seconds] = in_turns(plain([PHPROF, "html", profile, "-o", page]))
    yield Row("phprof html", seconds * 1000, "ms", at_most=most_to_write_ms,
              detail=f"{page.stat().st_size / 2**20:,.1f} MiB")
    seconds = min(seconds_to_open(page) for _ in range(measure.rounds))
    yield Row("the page opens in Chromium", seconds * 1000, "ms", at_most=most_to_open_ms)
