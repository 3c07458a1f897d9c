"""Figures over time: --interval, --view intervals, --from and --to."""
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

import skips
from harness import HOOKS, PHPROF, build, calls, phprof, preload, report, rows
from lives import life, serving, wait_until
from reports import text, view

CHOSEN = ("-p", "request,early,late,stall")
STEP = 50_000_000


def spike(*options):
    """Records spike.c. Returns when its slow request began and ended, and all its requests."""
    result = phprof("run", "-q", "--interval", "50ms", *options, "--", build("spike.c"), 400, 400)
    return map(int, result.stdout.split())


def calls_in_intervals(*arguments):
    counts = Counter()
    for row in view("intervals", *arguments):
        counts[row["name"]] += row["calls"]
    return counts


def logged_bytes():
    return sum(path.stat().st_size for path in Path("phprof.out").glob("*/*.intervals"))


def await_readings():
    for _ in range(3):
        size = logged_bytes()
        wait_until(lambda size=size: logged_bytes() != size)


def served(story="serve"):
    return serving([PHPROF, "run", "-q", "--interval", "20ms", "--", *life(story)])


@skips.needs_zydis
@pytest.mark.parametrize("options", [CHOSEN, ()], ids=["chosen", "overview"])
def test_one_report_shows_when_the_slow_request_came(options):
    began, ended, count = spike(*options)
    all_rows = view("intervals", "-f", "request")
    slowest = max(all_rows, key=lambda row: row["max_ns"] or 0)
    origin = slowest["start_unix_ns"] - slowest["start_ns"]
    assert slowest["max_ns"] == pytest.approx(rows()["request"]["max_ns"])
    assert began - 1e6 <= origin + slowest["max_start_ns"] <= ended - 99e6
    assert -STEP <= ended - slowest["start_unix_ns"] <= slowest["length_ns"] + 2 * STEP
    assert sum(row["calls"] for row in all_rows) == count and len(all_rows) > 2
    assert all(row["start_ns"] % STEP == 0 for row in all_rows)
    assert f"began at {round(slowest['max_start_ns'] / 1e9, 3):g}s (" in text("-v", "intervals")


def test_the_two_sides_of_a_cut_make_up_the_whole():
    spike(*CHOSEN)
    [*_, stall] = view("intervals", "-f", "stall")
    edge = f"{stall['start_ns']}ns"
    whole, before, after = rows(), rows("--to", edge), rows("--from", edge)
    assert "late" not in before and "early" not in rows("--from", "800ms")
    assert after["request"]["max_ns"] >= 100e6
    for name, row in whole.items():
        for figure in "calls", "timed_calls", "total_ns", "self_ns":
            parts = sum(side[name][figure] for side in (before, after) if name in side)
            assert parts == pytest.approx(row[figure], rel=1e-4), (name, figure)
    assert report("--from", edge)["from_ns"] == report("--to", edge)["to_ns"] == stall["start_ns"]
    assert sum(row["calls"] for row in view("histogram", "-f", "request", "--from", edge)) == (
        after["request"]["timed_calls"])
    assert "late" not in {row["name"] for row in view("slowest", "--to", "100ms")}
    assert rows("--from", 0)["request"]["p99_ns"] == pytest.approx(whole["request"]["p99_ns"], 0.04)


def test_the_overviews_samples_stay_out_of_a_stretch():
    spike()
    cut = report("--from", "100ms")
    assert not cut["sampler"] and all(row["kind"] != "sampled" for row in cut["functions"])


def test_workers_add_up_also_in_a_merged_file():
    phprof("run", "-q", "--interval", "50ms", *CHOSEN, "--", build("spike.c"), 200, 100, 3)
    phprof("merge", "-o", "all.phprof")
    assert calls_in_intervals() == calls()
    assert view("intervals", "all.phprof") == view("intervals")
    pid = view("processes")[1]["pid"]
    assert calls_in_intervals("--pid", pid) == calls("--pid", pid) != calls()
    assert calls_in_intervals("--pid", pid, "all.phprof") == calls("--pid", pid)


def test_folded_processes_keep_their_intervals():
    phprof("run", "-q", "--interval", "20ms", "--", *life("workers=3000"))  # folds are by lot
    assert list(Path("phprof.out").glob("*/folded*"))
    assert calls_in_intervals() == calls()


def test_phases_are_told_apart():
    phprof("run", "-q", "--interval", "1ms", "--", build("../examples/inference.c", HOOKS))
    phase = view("phases")[0]["name"]
    assert calls_in_intervals() == calls()
    assert calls("--phase", phase, "--from", 0) == calls("--phase", phase) != calls()
    assert report("--phase", phase, "--from", 0)["cpu_ns"] == pytest.approx(
        report("--phase", phase)["cpu_ns"], rel=0.01)


def test_failed_calls_are_counted_by_interval():
    phprof("run", "-q", "-s", "wait", "--interval", "50ms", "--", build("spike.c"), 100, 0)
    assert [row["errors"] for row in view("intervals") if row["calls"]] == [1]


def test_a_running_program_has_intervals_and_a_kill_loses_none():
    with served() as server:
        for count in 5, 70:
            server.work(count)
            await_readings()
        assert [row["calls"] for row in view("intervals", "-f", "work")] == [5, 70]
        live = text()
        assert "running" in live and "ncomplete" not in live
        server.work(900)
        os.kill(server.process.pid, signal.SIGKILL)
        server.process.wait()
    wait_until(lambda: not report()["running"])
    assert [row["calls"] for row in view("intervals", "-f", "work")][:2] == [5, 70]
    assert calls_in_intervals()["work"] == 975


def test_a_reset_starts_the_intervals_anew():
    with served() as server:
        server.work(500)
        await_readings()
        phprof("control", server.pid, "reset")
        server.work(3)
        await_readings()
        server.stop()
    assert calls_in_intervals()["work"] == 3


def test_a_daemon_has_intervals_after_the_command_has_ended():
    script = f"exec 3<&0; {life()[0]} serve <&3 &"
    with serving([PHPROF, "run", "-q", "--interval", "20ms", "--", "sh", "-c", script]) as server:
        server.process.wait()
        for count in 5, 70:
            server.work(count)
            await_readings()
        server.stop()
    assert [row["calls"] for row in view("intervals", "-f", "work")] == [5, 70]


def test_a_terminal_gets_a_screenful():
    phprof("run", "-q", "--interval", "5ms", *CHOSEN, "--", build("spike.c"), 400, 400)
    fitted = text("-v", "intervals", "-f", "request", "--top", 1, COLUMNS="80")
    assert len(fitted.splitlines()) < 45 and max(map(len, fitted.splitlines())) <= 80


def test_a_run_without_intervals_is_left_out_with_a_note():
    phprof("run", "-q", "-o", "with", "--", *life("work=3"))
    phprof("run", "-q", "-o", "without", "--interval", 0, "--", *life("work=4"))
    assert calls_in_intervals("with", "without")["work"] == 3
    assert "have no intervals" in text("--from", 0, "with", "without")


@pytest.mark.parametrize("arguments, cause", [
    ("--from soon", "is not a time"), ("--from 2s --to 1s", "later than --from"),
    ("--to 0", "later than the run's start"), ("--from 1h", "the run lasted"),
    ("--to 1s --view tree", "whole run"), ("--view intervals --thread life", "whole processes"),
    ("--view intervals preloaded", "no intervals"), ("--to 1s preloaded", "no intervals")])
def test_what_cannot_be_shown_is_refused(arguments, cause):
    phprof("run", "-q", "--", *life("work=1"))
    preload(life("work=1"), {"PHPROF_OUTPUT": "preloaded"})
    result = phprof("report", *arguments.split(), check=False)
    assert result.status == 2 and cause in result.stderr
