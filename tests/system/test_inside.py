"""When a slow call came, what took its time, and which calls are stuck."""
import csv
import os
import re
import signal
import subprocess
import time

import pytest

from harness import HOOKS, LIBRARY, TIMEOUT, build, phprof, report, settings, started

MS = 10**6
CHAIN = ["look_up", "load_page", "read_disk"]


def serve(trouble, *flags, source="patch"):
    """Returns the Unix times that the program read around each slow request."""
    chosen, program = ((["-p", "*"], build("requests.c")) if source == "patch" else
                       ([], build("requests.c", HOOKS)))
    printed = phprof("run", "-q", *chosen, *flags, "--", program, trouble).stdout.split()
    return [(int(before), int(after)) for before, after in zip(printed[::2], printed[1::2])]


def slowest(name, *arguments):
    return report("--view", "slowest", "-f", name, *arguments)["slowest"]


def is_between(call, before, after):
    return (before - MS <= call["start_unix_ns"] and
            call["start_unix_ns"] + call["duration_ns"] <= after + MS)


def planted(before, after):
    """On a busy machine, a usual request can be preempted for longer still."""
    [call] = [call for call in slowest("handle") if is_between(call, before, after)
              and call["duration_ns"] > (after - before) / 10]
    return call


@pytest.mark.parametrize("source", ["hook", "patch"])
def test_one_request_among_thousands_shows_when_it_came_and_where_it_waited(source):
    [around] = serve("disk", "-s", "nanosleep", source=source)
    call = planted(*around)
    inside = {callee["name"]: callee for callee in call["inside"]}
    assert {name: callee["calls"] for name, callee in inside.items()} == {
        "look_up": 1, "read_row": 20, "load_page": 2, "read_disk": 2, "nanosleep": 1}
    totals = [call["duration_ns"], *(inside[name]["total_ns"] for name in [*CHAIN, "nanosleep"])]
    assert totals == sorted(totals, reverse=True) and totals[-1] >= 99 * MS
    assert 95 * MS <= call["blocked_ns"] <= call["duration_ns"] - call["preempted_ns"] + 1
    assert call["path"] == ["main", "serve", "handle"]


def test_text_and_csv_have_the_time_of_day_and_the_callees():
    [around] = serve("disk", "-s", "nanosleep")
    call = planted(*around)
    text = phprof("report", "--view", "slowest", "-f", "handle", env={"TZ": "UTC-2"}).stdout
    seconds, ns = divmod(call["start_unix_ns"], 10**9)
    assert time.strftime("%T", time.gmtime(seconds + 7200)) + f".{ns // MS:03}" in text
    assert re.search(r"inside .* ms in nanosleep +1 call, self .* ms", text)
    lines = phprof("report", "--view", "slowest", "-f", "handle", "--format", "csv").stdout
    [row] = [row for row in csv.DictReader(lines.splitlines())
             if row["start_unix_ns"] == str(call["start_unix_ns"])]
    assert "; read_row: 20 in " in row["inside"] and int(row["blocked_ns"]) == call["blocked_ns"]


def test_a_request_that_is_slow_by_very_many_short_calls_has_their_count():
    [around] = serve("many")
    call = planted(*around)
    assert {callee["name"]: callee["calls"] for callee in call["inside"]}["read_row"] == 10**6
    assert call["blocked_ns"] < call["duration_ns"] / 10


def test_a_request_that_shares_its_cpu_is_preempted():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with started(["sh", "-c", "while :; do :; done"]):
            [around] = serve("many")
    finally:
        os.sched_setaffinity(0, allowed)
    call = planted(*around)
    assert call["duration_ns"] > call["preempted_ns"] > call["duration_ns"] / 5 > call["blocked_ns"]


def test_the_requests_of_several_processes_keep_their_times_through_a_merge():
    stretches = serve("forks")
    calls = [planted(*around) for around in stretches]
    assert len({call["pid"] for call in calls}) == 2
    phprof("merge", "phprof.out", "-o", "merged.phprof")
    assert all(call in slowest("handle", "merged.phprof") for call in calls)


@pytest.mark.parametrize("count", [1, 5, 6, 300])
def test_slowest_keeps_so_many_calls(count):
    serve("forks", "--slowest", count)
    durations = [call["duration_ns"] for call in slowest("handle")]
    assert len(durations) == count and durations == sorted(durations, reverse=True)
    assert len(slowest("serve")) == min(count, 2)


@pytest.mark.parametrize("count", ["0", "10001", "-1", "many", ""])
def test_a_bad_number_of_slowest_calls_is_refused(count):
    result = phprof("run", "--slowest", count, "--", "true", check=False)
    assert result.status == 2 and "--slowest" in result.stderr


def open_calls(*arguments):
    return report("--view", "open", *arguments)["open"]


def test_stuck_calls_are_listed_while_they_wait_and_after_a_kill():
    before = time.time_ns()
    with started([build("requests.c", HOOKS), "stuck"], {"LD_PRELOAD": LIBRARY} | settings(quiet=1),
                 stdout=subprocess.PIPE, text=True) as child:
        assert [child.stdout.readline() for _ in range(2)] == ["stuck\n"] * 2
        stuck_at = time.time_ns()
        first, asked_at = open_calls(child.pid), time.time_ns()
        second, answered_at = open_calls(child.pid), time.time_ns()
        text = phprof("report", "--view", "open", child.pid).stdout
        tids = {int(tid) for tid in os.listdir(f"/proc/{child.pid}/task")}
        chosen = open_calls(child.pid, "-f", "read_disk", "--thread", child.pid)
        child.send_signal(signal.SIGKILL)
        child.wait(TIMEOUT)
    path = ["worker", "handle", *CHAIN]
    for calls in first, second, open_calls():
        assert sorted(call["path"] for call in calls if call["name"] == "read_disk") == [
            ["main", *path], path]
        assert len(calls) == 11 and {call["tid"] for call in calls} == tids
        assert all(call["pid"] == child.pid and call["name"] == call["path"][-1] for call in calls)
        assert all(before - MS <= call["start_unix_ns"] <= stuck_at + MS for call in calls)
    durations = [call["duration_ns"] for call in second]
    assert durations == sorted(durations, reverse=True)
    assert asked_at - stuck_at <= durations[-1] and durations[0] <= answered_at - before
    assert [call["path"] for call in chosen] == [["main", *path]]
    assert text.count("in load_page") == 2


def test_a_program_that_exited_has_no_open_calls():
    serve("disk")
    assert open_calls() == []
    assert "No timed call is open" in phprof("report", "--view", "open").stdout
