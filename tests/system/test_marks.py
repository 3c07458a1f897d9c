"""Regions, timers and phases, what a program can read of them, and their misuse."""
import csv
import json

import pytest

import machine
from harness import HOOKS, build, calls, footprint, phprof, preload, report, rows, settings
from marks import MS, command, notes, play
from reports import spans

pytestmark = pytest.mark.emulated

CLOCKS = [{}, {"clock": "tsc-unordered"}, {"clock": "monotonic"}, {"sample": 1}, {"timeline": 4},
          {"cpu_time": 1}]


def paths():
    """The call paths that have self time."""
    phprof("export", "--format", "folded", "-o", "folded")
    return {line.rsplit(" ", 1)[0].replace(" [estimated]", "") for line in open("folded")}


def phases(*arguments):
    return {row["name"]: row for row in report("--view", "phases", *arguments)["phases"]}


@pytest.mark.parametrize("values", CLOCKS, ids=str)
def test_regions_and_functions_form_one_tree(values):
    play("repeat=2000 { scope=a { call { begin=b work=1 next=c end } } }", **values)
    found = rows()
    assert {name: (row["kind"], row["calls"]) for name, row in found.items()} == {
        "a": ("region", 2000), "b": ("region", 2000), "c": ("region", 2000),
        "call": ("hook", 2000), "work": ("hook", 2000)}
    assert [found[name]["timed_calls"] for name in "abc"] == [2000] * 3
    with_self_time = {"a;call;b;work", "a;call;c"}
    assert with_self_time <= paths() <= with_self_time | {
        "a", "a;call", "a;call;b", "(outside timed calls)"}
    if "sample" not in values:
        assert sum(row["self_ns"] for row in found.values()) == pytest.approx(
            found["a"]["total_ns"], abs=5)
    assert not notes()


def test_sampling_is_not_advised_for_regions():
    play("repeat=100000 { begin=hot end }", clock="cpu")
    advice = phprof("report").stdout
    assert "-x hot" in advice and "--sample" not in advice


def test_next_leaves_no_gap():
    play("begin=a repeat=5000 { next=b } end", timeline=10)
    events = spans()
    assert len(events) == 10
    # With a coarse counter a region can take no time, and is then drawn inside the next.
    events = [event for event in events if event["dur"] > 0.002]
    for before, after in zip(events, events[1:]):
        assert before["ts"] + before["dur"] == pytest.approx(after["ts"], abs=0.0025)


def test_a_region_may_outlast_its_function_or_end_inside_another():
    play("call { begin=a sleep=10 } sleep=10 work=1 call { end sleep=30 } work=1")
    found = rows()
    assert (found["a"]["timed_calls"], found["call"]["timed_calls"]) == (1, 2)
    assert found["a"]["max_ns"] >= 20 * MS and found["call"]["total_ns"] >= 40 * MS
    assert report()["wall_ns"] - found["a"]["total_ns"] >= 30 * MS
    assert paths() >= {"call;a", "a", "a;work", "call", "work"}


def test_a_scope_ends_what_it_left_open_and_no_more():
    play("begin=outer scope=a { begin=b begin=c } scope=d { end } scope=e { next=f } work=1 end")
    assert all(row["timed_calls"] == 1 for row in rows().values())
    assert "outer;work" in paths() and not notes()


@pytest.mark.parametrize("flags, clang, patch", [([], False, ""), ([], False, "*"),
                                                 ([HOOKS], False, ""), ([HOOKS], True, "")])
def test_exceptions_signals_and_recursion(flags, clang, patch):
    program = build("marks_unwinding.cpp", *flags, clang=clang)
    signals, *functions = map(int, preload([program], settings(patch=patch)).stdout.split())
    found = rows()
    for name, count in {"guarded": 100, "left open": 100, "caught": 100, "handler": signals,
                        "name 0": 200_000, "name 1": 200_000}.items():
        assert (found[name]["calls"], found[name]["timed_calls"]) == (count, count)
    assert found["recursive"]["calls"] == 20_000
    assert found["recursive"]["total_ns"] == pytest.approx(found["recursive"]["max_ns"], abs=2)
    assert not [path for path in paths() if "caught" in path and "guarded" in path]
    assert functions == ([20_000, 100] if flags or patch else [0, 0])


def test_timers_overlap_and_add_up_over_threads():
    play("repeat=3 { thread { start=a sleep=10 start=b stop=a sleep=20 stop=b } } join")
    found = rows()
    for name, least in (("a", 10), ("b", 20)):
        row = found[name]
        assert (row["kind"], row["calls"], row["timed_calls"]) == ("timer", 3, 3)
        assert row["min_ns"] >= least * MS and not row["self_ns"]
        assert row["total_ns"] == pytest.approx(3 * row["mean_ns"], abs=5)
    assert not notes()


def test_one_name_is_a_row_of_each_kind():
    play("phase=x start=x begin=x end stop=x")
    assert sorted(row["kind"] for row in report()["functions"]) == ["phase", "region", "timer"]


@pytest.mark.parametrize("ending, timed", [("", 1), ("exec", 1), ("kill", 0)])
def test_what_is_open_at_the_end(ending, timed):
    play(f"phase=p start=t begin=r hold=20 sleep=20 work=1 {ending}")
    found = rows()
    assert [(found[name]["calls"], found[name]["timed_calls"]) for name in "ptr"] == [
        (1, timed), (1, timed), (1, 0)]
    assert all(found[name]["total_ns"] >= 20 * MS for name in "ptr")
    assert phases()["p"]["rss_kb"] > (20 << 10 if timed else 0)


def test_excluded_marks_leave_their_time_in_the_caller():
    play("phase=xp repeat=3 { begin=a begin=x1 sleep=5 next=x2 work=1 end start=xt stop=xt end }",
         exclude="x*")
    assert calls() == {"a": 3, "work": 3}
    assert rows()["a"]["self_ns"] >= 15 * MS and not notes()


def test_cpu_time_shows_what_slept():
    play("phase=p start=t begin=asleep sleep=50 next=busy spin=20 end stop=t phase", cpu_time=1)
    found = rows()
    assert found["asleep"]["cpu_ns"] < 10 * MS and found["asleep"]["total_ns"] >= 50 * MS
    assert all(19 * MS < found[name]["cpu_ns"] < 40 * MS for name in ("busy", "t", "p"))


def test_the_cpu_clock_leaves_out_sleep_and_pauses():
    play("start=t begin=r sleep=50 spin=10 pause spin=50 resume spin=10 end stop=t", clock="cpu")
    assert all(20 * MS <= rows()[name]["max_ns"] < 45 * MS for name in "tr")


@pytest.mark.parametrize("ending", ["", "kill"])
def test_phases_and_their_memory(ending):
    play("phase=load hold=40 phase=trim free repeat=3 { phase=run sleep=5 } phase sleep=50 "
         f"work=1 {ending}")
    found = phases()
    assert [(name, row["calls"]) for name, row in found.items()] == [
        ("load", 1), ("trim", 1), ("run", 3)]
    load, trim, run = found.values()
    assert 39 << 10 < load["peak_growth_kb"] < 44 << 10 and trim["peak_growth_kb"] < 1 << 10
    assert 40 << 10 < load["pss_kb"] <= load["rss_kb"] <= load["peak_rss_kb"]
    assert trim["rss_kb"] < 20 << 10 and trim["peak_rss_kb"] > 39 << 10
    assert 5 * MS <= run["min_ns"] <= run["geomean_ns"] <= run["mean_ns"] <= run["max_ns"]
    assert report()["wall_ns"] - sum(row["total_ns"] for row in found.values()) >= 50 * MS


def test_phases_keep_no_descriptor():
    assert play("phase=a phase=b descriptor") == "3\n"


@pytest.mark.parametrize("ending", ["join", "", "kill"])
def test_a_sleeping_thread_has_its_time_in_each_phase(ending):
    nap = 1000 if ending == "join" else 100000
    play(f"phase=a thread {{ begin=outer begin=nap sleep={nap} end end }} sleep=200 "
         f"phase=b sleep=20 phase=c sleep=20 phase=b sleep=20 phase=d sleep=20 {ending}")
    lengths = {name: row["total_ns"] for name, row in phases().items()}
    parts = {name: rows("--phase", name)["nap"] for name in lengths}
    for name in "bc":
        assert parts[name]["total_ns"] > 0.9 * lengths[name]
        assert ending == "kill" or parts[name]["blocked_ns"] > 0.9 * parts[name]["total_ns"]
        assert rows("--phase", name)["outer"]["self_ns"] == 0
    assert sum(row["total_ns"] for row in parts.values()) == pytest.approx(
        rows()["nap"]["total_ns"])


@pytest.mark.parametrize("ending", ["join", ""])
def test_phases_that_a_sleeping_thread_can_no_longer_learn_of_get_none_of_its_time(ending):
    nap = 1000 if ending else 100000
    play(f"phase=a thread {{ begin=nap sleep={nap} end }} sleep=100 phase=b sleep=200 "
         f"repeat=40 {{ phase=c }} {ending}")
    assert rows("--phase", "a")["nap"]["total_ns"] <= phases()["a"]["total_ns"]
    assert rows()["nap"]["total_ns"] > 200 * MS


def test_a_view_can_be_restricted_to_a_phase():
    play("work=1 call { phase=warmup work=10 start=t stop=t sleep=30 phase=run work=100 "
         "thread { work=1000 } join fork { work=10000 } repeat=2 { start=t stop=t } }")
    assert calls()["work"] == 11111
    assert calls("--phase", "warmup") == {"warmup": 1, "work": 10, "t": 1, "call": 0}
    assert calls("--phase", "run") == {"run": 1, "work": 11100, "t": 2, "call": 0}
    assert rows()["call"]["total_ns"] - rows("--phase", "run")["call"]["total_ns"] >= 30 * MS
    refusal = phprof("report", "--phase", "absent", check=False)
    assert refusal.status == 2 and "absent" in refusal.stderr


@pytest.mark.parametrize("ending, later_ms", [("", 0), ("phase=b spin=50", 50)])
def test_a_child_adds_its_cpu_time_to_the_phase_that_it_inherits(ending, later_ms):
    play(f"phase=a spin=20 fork {{ spin=100 {ending} }}")
    assert phases()["a"]["calls"] == 1
    assert report("--phase", "a")["cpu_ns"] == pytest.approx(120 * MS, rel=0.15)
    assert sum(row["cpu_ns"] for row in phases().values()) == pytest.approx(
        (120 + later_ms) * MS, rel=0.15)


def test_a_child_may_end_its_parent_s_regions():
    play("scope=a { fork { begin=b end end work=1 } }")
    assert calls() == {"a": 1, "b": 1, "work": 1} and not notes()


def test_get_agrees_with_the_report():
    output = play("repeat=2 { thread { repeat=5 { begin=a work=2 sleep=1 end } } } join "
                  "get=a get=work get=absent get=NULL")
    region, function, *absent = map(json.loads, output.splitlines())
    for stats, row in ((region, rows()["a"]), (function, rows()["work"])):
        assert stats.pop("found") == 1
        assert stats == pytest.approx({key: row[key] for key in stats}, rel=0.001, abs=1)
    assert [set(stats.values()) for stats in absent] == [{0}, {0}]


@pytest.mark.skipif(bool(machine.CROSS_BUILD), reason="the memory would be qemu's")
def test_get_in_a_loop_takes_no_more_memory():
    few, many = (footprint(command(f"phase=p repeat={count} {{ scope=a {{ work=1 peek=a }} }}"),
                           f"out{count}")[0] for count in (100, 5000))
    assert many - few < 512 << 10


def test_print_formats():
    script = "phase=p begin==1+1 end start=t stop=t print="
    table = list(csv.DictReader(play(script + "0x21").splitlines()))
    assert {row["name"] for row in table} == {"p", "'=1+1", "t"} and "total_us" in table[0]
    assert len(play(script + "0x201").splitlines()) == 3
    assert len(json.loads(play(script + "2"))["functions"]) == 3
    assert [row["name"] for row in json.loads(play(script + "0x102"))["phases"]] == ["p"]
    assert all(title in play(script + "0") for title in ("Function", "Timer", "Phase"))
    assert play(script + "7") == play(script + "0x70") == ""


def test_the_list_of_events():
    assert play("scope=a { } begin=before keep=3 "
                "scope=a { work=1 begin=b next=c events begin=d } end events "
                "thread { scope=e { } events } join keep=0 scope=f { } events").split() == [
        "+a0", "+b1", "-b1", "+c1", "+a0", "+b1", "-b1", "+c1", "-c1", "-a0"]
    assert ["was full" in note for note in notes()] == [True]


@pytest.mark.parametrize("script, named, counted", [
    ("repeat=1000 { end }", "phprof_end without a phprof_begin on that thread (1,000 times)", {}),
    ("stop=io", 'phprof_stop without a phprof_start on that thread: "io"', {}),
    ("stop=NULL", "phprof_stop without a phprof_start", {}),
    ("repeat=100000 { stop=# }", "phprof_start on that thread (99,984 times)", {}),
    ("start=io thread { stop=io } join stop=io", "on that thread", {"io": 1}),
    ("start=io start=io stop=io", 'running already was ignored: "io"', {"io": 1}),
    ("start=io", 'still running at exit, and ended there: "io"', {"io": 1}),
    ("thread { start=io } join", 'when its thread ended: "io"', {"io": 1}),
    ("begin=NULL end start=NULL stop=NULL", "null pointer", {"(null)": 2}),
    ("begin=HUGE end start=HUGE stop=HUGE phase=HUGE", "too long", {"h" * 4096: 3}),
    ("keep=-1", "found no memory", {}),
    ("repeat=200000 { call { begin=leak } }", "too many regions are open",
     {"leak": 200_000, "call": 200_000}),
])
def test_misuse_is_named_and_harms_nothing(script, named, counted):
    play(f"{script} repeat=5 {{ begin=after end }}")
    assert any(named in note for note in notes())
    assert calls() == counted | {"after": 5}
    assert rows()["after"]["timed_calls"] == 5


def test_ends_stay_matched_beyond_the_limit_of_open_regions():
    play("repeat=2 { begin=outer repeat=10000 { begin=deep } repeat=10000 { end } work=1 end }")
    found = rows()
    assert (found["outer"]["timed_calls"], found["deep"]["calls"]) == (2, 20_000)
    assert {path for path in paths() if "work" in path} == {"outer;work"}
    assert len(notes()) == 1


def test_a_million_names_leave_room_for_the_rest():
    play("scope=kept { } repeat=1000000 { begin=# end } repeat=5 { scope=kept { work=1 } }")
    found = rows("--sort", "calls", "--top", "3")
    assert {name: row["timed_calls"] for name, row in found.items()} == {
        "(other names)": 1_000_001 - 2 ** 17, "kept": 6, "work": 5}


def test_marks_are_counted_or_reported_lost_at_the_cap():
    play("repeat=3000 { begin=a } repeat=3000 { end } repeat=2000 { scope=# { } } "
         "phase=p start=t stop=t", max_memory="100K")
    assert calls()["a"] == 3000
    assert any("events lost" in note for note in notes())
    assert not any("without a" in note and "phprof_" in note for note in notes())
