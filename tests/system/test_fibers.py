"""Calls that are suspended with their fiber."""
import pytest

import skips
from harness import HOOKS, ROOT, build, phprof, preload, report, rows, settings
from marks import MS, notes
from reports import spans, view

BOOST = ["-DBOOST", "-lboost_context"]
SWITCHES = {"swapcontext": [], "boost": BOOST,
            "static boost": ["-DBOOST", "-l:libboost_context.a"]}
OWN = "main,schedule,resume,yield,handler,reply"
UNSEEN = "in a way that phprof cannot follow"
HOSTS = ROOT / "tests/hosts"


def program(*flags):
    return build("fibers.cpp", *flags)


def check_handlers(output):
    shortest, longest = map(float, output.split())
    found = rows()
    handler = found["handler"]
    assert (handler["calls"], handler["timed_calls"]) == (10, 10)
    # The first handler outlasts 19 ms of work, and the last 91 ms. Upkeep is in no duration.
    assert 18 * MS < handler["min_ns"] < shortest + 20 * MS
    assert 88 * MS < handler["max_ns"] < longest + 20 * MS
    assert handler["total_ns"] == pytest.approx(10 * handler["mean_ns"], rel=0.01)
    assert handler["cpu_ns"] == pytest.approx(100 * MS, rel=0.2)
    assert found["schedule"]["cpu_ns"] < 10 * MS
    assert not [note for note in notes() if "no duration" in note or UNSEEN in note]
    phprof("export", "--format", "folded", "-o", "folded")
    paths = [line.split(";") for line in open("folded") if ";reply" in line]
    assert paths and all("handler" in path and "schedule" not in path for path in paths)
    return found


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("how", ["", "threads"])
def test_a_suspended_call_keeps_its_place_duration_and_running_time(switch, how):
    found = check_handlers(preload([program(*SWITCHES[switch]), how], settings(patch=OWN)).stdout)
    assert found["handler"]["self_cpu_ns"] == pytest.approx(80 * MS, rel=0.2)
    assert found["yield"]["timed_calls"] == 10 and found["resume"]["timed_calls"] == 20


@pytest.mark.parametrize("switch", SWITCHES)
@skips.needs_zydis
def test_the_overview(switch):
    check_handlers(phprof("run", "--", program(*SWITCHES[switch])).stdout)
    assert [row["calls"] for row in view("tree") if row["name"] == "handler"] == [10]


@pytest.mark.parametrize("flags", [[], BOOST], ids=str)
@pytest.mark.parametrize("how", ["", "threads"])
@skips.needs_zydis
def test_hooks_regions_and_values_go_with_their_fiber(flags, how):
    found = check_handlers(preload([program(HOOKS, "-DMARKS", *flags), how],
                                   settings(by="handler=arg1/int")).stdout)
    assert found["request"]["timed_calls"] == 10 and not notes()
    assert {row["value"]: row["timed_calls"] for row in view("values")} == {
        "odd": 5, "even": 5, **{str(number): 1 for number in range(10)}}


def test_the_cpu_clock_leaves_out_the_suspension():
    preload([program(), "threads"], settings(patch=OWN, clock="cpu"))
    assert 9 * MS < rows()["handler"]["min_ns"] <= rows()["handler"]["max_ns"] < 15 * MS


def test_switches_are_followed_in_a_pause():
    preload([program("-DMARKS"), "paused"], settings(patch=OWN))
    assert [rows()[name]["timed_calls"] for name in ("handler", "request")] == [10, 10]
    assert rows()["handler"]["cpu_ns"] < 20 * MS and not notes()


@pytest.mark.parametrize("flags", [[], BOOST], ids=str)
def test_a_kill_shows_what_was_suspended(flags):
    preload([program(*flags), "kill"], settings(patch=OWN), check=False)
    assert [row["suspended"] for row in view("open") if row["name"] in ("main", "handler")] == [
        False] + [True] * 10
    assert rows()["handler"]["cpu_ns"] >= 9 * MS


def test_a_fiber_that_boost_unwinds_ends_its_calls():
    preload([program(*BOOST), "dropped"], settings(patch=OWN))
    assert (rows()["handler"]["timed_calls"], rows()["main"]["timed_calls"]) == (10, 1)


def test_the_timeline_shows_each_stretch_that_a_fiber_ran():
    preload([program()], settings(patch=OWN, timeline=1000))
    lengths = sorted(event["dur"] for event in spans() if event["name"] == "handler")
    assert len(lengths) == 20 and lengths[0] >= 900 and lengths[10] >= 8000
    assert sum(lengths) * 1000 < report()["wall_ns"]


@pytest.mark.parametrize("flags, values", [
    (["-DJUMPS"], {"patch": OWN}), (["-DJUMPS", HOOKS], {}),
    ([HOOKS], {"exclude": "swapcontext"}), ([HOOKS, *SWITCHES["static boost"]], {})],
    ids=str)
def test_a_switch_that_cannot_be_followed_gets_a_note(flags, values):
    preload([program(*flags)], settings(**values))
    assert any(UNSEEN in note for note in notes())
    assert rows()["handler"]["calls"] == 10 and rows()["main"]["timed_calls"] == 1


def host(name, *flags):
    return build(HOSTS / name / "main.c", HOSTS / "thread_cancel_async/lib.c", *flags)


@pytest.mark.parametrize("flags", [[], ["-DSETCONTEXT"], ["-DSIGLONGJMP", "-U_FORTIFY_SOURCE"]],
                         ids=str)
def test_fibers_that_a_signal_preempts_are_counted_and_get_no_false_time(flags):
    preload([host("coroutines_preempted", *flags)], settings(patch="main,spin,case_*"))
    assert any("counted, but not timed" in note for note in notes())
    assert rows()["case_work"]["calls"] == 20000
    whole = report()
    assert sum(row["cpu_ns"] or 0 for row in whole["functions"]) < whole["wall_ns"]


def test_a_handler_that_jumps_up_its_own_stack_stops_no_timing():
    preload([host("signal_jump_out")], settings(patch="case_*"))
    assert rows()["case_work"]["timed_calls"] == 2000
