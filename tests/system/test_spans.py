"""Work that moves between threads, counters, and marks in the trace export."""
import json

import pytest

import skips
from harness import build, calls, phprof, preload, report, rows, settings
from marks import MS, notes, play
from reports import view

pytestmark = pytest.mark.emulated

MOVED = "ended on another thread"


def pool():
    return build("coroutine_pool.cpp", "-std=c++20")


def counters(*arguments):
    return {row["name"]: row for row in report(*arguments)["counters"]}


def trace():
    return json.loads(phprof("export", "--format", "trace").stdout)["traceEvents"]


def overlapping():
    """The start and end of each asynchronous event, by kind and name."""
    found, begun = {}, {}
    for event in trace():
        if event["ph"] == "b":
            assert begun.setdefault(event["id"], event) is event
        elif event["ph"] == "e":
            found.setdefault((event["cat"], event["name"]), []).append(
                (begun[event["id"]]["ts"], event["ts"]))
    return found


@pytest.mark.parametrize("values", [{}, {"clock": "cpu"}, {"patch": "*"}], ids=str)
@skips.needs_newer("g++")
def test_percentiles_of_requests_in_a_pool_of_coroutines(values):
    lines = preload([pool()], settings(**values)).stdout.splitlines()
    least, most = (sorted(float(line.split()[column]) for line in lines) for column in (0, 1))
    row = rows()["request"]
    assert (row["kind"], row["calls"], row["timed_calls"]) == ("span", 200, 200)
    for key, rank in (("min_ns", 0), ("p50_ns", 99), ("p90_ns", 179), ("p99_ns", 197),
                      ("max_ns", 199)):
        assert 0.98 * least[rank] <= row[key] <= 1.02 * most[min(rank + 1, 199)], key
    assert counters()["tokens"]["sum"] == sum(range(200))
    assert not any("span" in note for note in notes())


@skips.needs_newer("g++")
def test_a_scope_that_ends_on_another_thread_gets_a_note():
    preload([pool(), "scopes"])
    assert any(MOVED in note and "200 times" in note for note in notes())


@pytest.mark.parametrize("script, noted", [("begin=a thread { end } join", True),
                                           ("begin=a end end", False)])
def test_an_end_on_another_thread_gets_that_note_too(script, noted):
    play(script)
    assert any(MOVED in note for note in notes()) == noted


def test_many_threads_end_one_thread_s_spans():
    play("repeat=3 { repeat=40000 { span=a } repeat=4 { thread { repeat=10000 { end_span } } } "
         "join }")
    assert (rows()["a"]["calls"], rows()["a"]["timed_calls"]) == (120_000, 120_000)
    assert not notes()


def test_a_span_counts_in_its_first_phase_and_skips_pauses():
    play("phase=one span=a phase=two sleep=10 pause span=b sleep=200 resume "
         "thread { end_span end_span } join")
    assert calls("--phase", "one")["a"] == 1 and "a" not in rows("--phase", "two")
    assert 10 * MS <= rows()["a"]["max_ns"] <= report()["wall_ns"] - 200 * MS
    assert "b" not in rows() and not notes()


def test_a_reset_forgets_counters_and_open_spans():
    play("count=5 span=a reset count=2 span=a end_span end_span")
    assert (rows()["a"]["calls"], rows()["a"]["timed_calls"]) == (1, 1)
    assert counters()["items"]["sum"] == 2


def test_a_kill_loses_nothing():
    play("span=done end_span span=stuck count=3 sleep=20 span=done end_first_span kill")
    assert [row["name"] for row in view("open")] == ["stuck", "done"]
    assert rows()["stuck"]["total_ns"] >= 20 * MS and counters()["items"]["sum"] == 3


@pytest.mark.parametrize("script, named, counted", [
    ("span=a end_span span=b end_first_span end_span", 'had ended: "a"', {"a": 1, "b": 1}),
    ("span=a fork { end_span } end_span", "had not begun the span", {"a": 1}),
    ("span=a", 'had not ended at exit: "a"', {"a": 1}),
    ("repeat=70000 { span=a } repeat=70000 { end_span }", "too many spans", {"a": 70_000}),
])
def test_misuse_is_named(script, named, counted):
    play(script)
    assert [named in note for note in notes()] == [True] and calls() == counted


def test_counters_add_up_over_threads_and_processes():
    play("phase=one count=-7 phase=two repeat=2 { thread { repeat=1000 { count=3 } } } join "
         "fork { count=100 } pause count=9 resume sleep=50")
    assert counters()["items"]["sum"] == 6093
    assert counters()["items"]["per_second"] == pytest.approx(6093e9 / report()["wall_ns"], rel=0.2)
    assert counters("--phase", "one")["items"]["sum"] == -7
    assert counters("--phase", "two")["items"]["per_second"] == pytest.approx(
        6100e9 / rows()["two"]["total_ns"], rel=0.01)
    assert "6,093" in phprof("report").stdout
    assert 'name="items"} 6093\n' in phprof("export", "--format", "openmetrics").stdout


def test_a_phase_is_not_given_the_time_of_the_whole_run():
    play("phase=one sleep=5 phase=two thread { begin=r count=3 end } join count=4")
    heading = phprof("report", "--phase", "two").stdout.split("\n\n")[0]
    assert " in phase two, " in heading and "Wall" not in heading
    whole = report("--phase", "two")
    assert whole["phase"] == "two" and whole["spin_ns"] is None
    [tid] = {row["tid"] for row in view("threads") if row["tid"] != row["pid"]}
    assert counters("--phase", "two", "--thread", tid)["items"]["per_second"] is None


def test_the_trace_has_every_kind_of_mark():
    play("phase=one start=t span=s span=s begin=r sleep=5 end stop=t phase=two "
         "thread { end_span end_span } join start=left", timeline=100)
    found = overlapping()
    assert {key: len(times) for key, times in found.items()} == {
        ("phase", "one"): 1, ("phase", "two"): 1, ("timer", "t"): 1, ("timer", "left"): 1,
        ("span", "s"): 2}
    [one], [two], [timer] = found["phase", "one"], found["phase", "two"], found["timer", "t"]
    region = [event["ts"] for event in trace() if event["name"] == "r"]
    order = [one[0], timer[0], *region, timer[1], one[1], two[0] + 0.002, two[1]]
    assert order == sorted(order)
    assert all(end - start >= 5000 for start, end in found["span", "s"])


def test_the_trace_has_the_labels_of_regions():
    long = "GET/" + "cart" * 9
    play(f"repeat=5000 {{ begin=r label=# end }} begin=r label=old label={long} scope=in {{ }} end "
         "scope=r { } begin=r label=open", timeline=8)
    labels = [event.get("args", {}).get("label") for event in trace() if event["ph"] == "B"]
    assert labels[-4:] == [long, None, None, "open"]


def test_a_counter_s_track_ends_at_its_sum():
    play("repeat=10 { count=2 }", timeline=3)
    assert [event["args"]["sum"] for event in trace() if event["ph"] == "C"] == [16, 18, 20]
