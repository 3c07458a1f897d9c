"""Functions that are too hot to time keep exact counts, under every source."""
import pytest

import skips
from harness import HOOKS, build, calls, preload, report, rows, run, settings, workload
from reports import trace_events

SOURCES = ["hooks", "symbols", "patch"]


def play(scene, source, *arguments, flags=(), **chosen):
    """Returns how many calls of `hot` the program says that the profile must have."""
    library = build("counted.c", "-DLIBRARY", "-shared", "-fPIC")
    flags = [*flags, *{"hooks": [HOOKS], "symbols": ["-DPROGRAM", library], "patch": []}[source]]
    chosen = {"sample": 1} | ({} if source == "hooks" else {source: "ho?"}) | chosen
    return int(preload([build("counted.c", *flags), scene, *arguments],
                       settings(quiet=1, **chosen), check=scene != "killed").stdout)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("scene", ["threads", "children", "signals", "killed"])
def test_no_call_is_lost(scene, source):
    expected = play(scene, source)
    row = rows()["hot"]
    assert row["calls"] == expected and row["timed_calls"] < expected / 2
    assert [row[key] for key in ("total_ns", "self_ns", "mean_ns", "max_ns")] == [None] * 4


@pytest.mark.emulated
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("clock", ["tsc", "tsc-unordered", "monotonic", "cpu"])
def test_on_every_clock(clock, source):
    assert play("plain", source, clock=clock) == calls()["hot"] > 2 * rows()["hot"]["timed_calls"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("scene, flags", [("pause", []), ("reset", []),
                                          ("phase", ["--phase", "late"])])
def test_a_directive_from_another_thread_holds_at_once(scene, flags, source):
    assert play(scene, source, flags=["-DDIRECTIVES"]) == calls(*flags)["hot"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_child_that_is_forked_in_the_middle_of_a_count_runs_on(source):
    assert play("forks", source) <= calls()["hot"]


def test_a_function_that_has_cooled_is_timed_again():
    assert play("cooling", "hooks", timeline=100) == calls()["hot"]
    assert [event["name"] for event in trace_events() if "ts" in event].count("hot") >= 45


def test_a_plugin_with_many_functions_makes_room_for_more_counters():
    plugin = build("distinct_functions.c", "-shared", "-fPIC", "-O0")
    assert play("plain", "patch", plugin, patch="ho?,*@libdistinct*") == 2_000_000
    assert calls()["hot"] == 2_000_000


@pytest.mark.parametrize("source, chosen", [
    ("symbols", {"symbols": "hot"}), ("patch", {"patch": "*,hot"}),
    ("patch", {"sample": 0}), ("hooks", {"sample": ""})])
def test_what_the_user_chose_is_timed_on_every_call(source, chosen):
    assert play("plain", source, **chosen) == rows()["hot"]["timed_calls"]


def test_a_function_with_hooks_and_a_patch_is_counted_once():
    assert play("plain", "patch", flags=[HOOKS]) == calls()["hot"]


@pytest.mark.parametrize("source", ["symbols", pytest.param("patch", marks=skips.needs_zydis)])
def test_with_nothing_chosen_own_functions_and_library_calls_are_counted(source):
    assert play("plain", source, sample="", **{source: ""}) == calls()["hot"]
    assert rows()["hot"]["total_ns"] is None


@pytest.mark.parametrize("chosen", [
    pytest.param({}, marks=skips.needs_zydis), {"patch": "load"}, {"paused": 1}])
def test_a_signal_handler_can_unwind_from_a_thunk(chosen):
    result = preload([build("interrupted.cpp", "-fnon-call-exceptions")], settings(**chosen))
    assert result.stdout == "10 caught, 0 stacks cut short\n"
    assert calls()["load"] > 1_000_000 or "paused" in chosen


def test_by_default_a_program_that_checks_its_code_is_not_patched():
    program = build("checks_itself.c")
    unprofiled = run([program]).stdout
    assert preload([program]).stdout == unprofiled
    assert preload([program], settings(patch="*")).stdout != unprofiled


def test_the_overview_counts_what_timing_every_call_does():
    def own_calls(**chosen):
        preload(workload("json"), settings(quiet=1, **chosen))
        return {row["symbol"]: row["calls"] for row in report()["functions"]
                if row["kind"] == "patch"}

    assert own_calls() == own_calls(patch="*") != {}
