"""Counts outlast all else, no time is misplaced, and what is lost or absent is said."""
import sys

import pytest

from harness import HOOKS, build, calls, phprof, report, rows


@pytest.mark.parametrize("flags, choice",
                         [([HOOKS], []), ([], ["-p", "*"]), ([HOOKS], ["-p", "*"])],
                         ids=["hooks", "patches", "both"])
@pytest.mark.parametrize("threads, cap", [(32, "8M"), (400, "512K")])
def test_counts_outlast_times_and_threads(flags, choice, threads, cap):
    phprof("run", "-q", "--max-memory", cap, *choice, "--", build("crowd.c", *flags), threads)
    counts = calls()
    assert {counts[f"task_{number}"] for number in range(1000, 2000)} == {3 * threads}
    assert (counts["work"], counts["late"]) == (threads, 1)
    assert not report()["complete"]
    text = phprof("report").stdout
    assert "Incomplete" in text and "no duration" in text


def test_at_the_cap_a_new_function_is_still_timed():
    result = phprof("run", "-q", "--max-memory", "8M", "-p", "*", "--", build("crowd.c"), 32)
    assert 20e6 <= rows()["late"]["total_ns"] <= 1.01 * int(result.stdout)


def test_threads_in_a_sandbox_share_their_room():
    phprof("run", "-q", "-s", "getppid", "--", build("sandboxed_threads.c"))
    row = rows()["getppid"]
    assert row["calls"] == row["timed_calls"] == 20000
    assert report()["complete"]


def test_in_a_sandbox_the_cpu_clock_is_not_read():
    phprof("run", "-q", "--clock", "cpu", "-s", "getppid", "--", build("sandboxed_threads.c"))
    row = rows()["getppid"]
    assert (row["calls"], row["timed_calls"], row["mean_ns"]) == (20000, 0, None)
    assert not report()["complete"]


def test_taking_a_stack_is_in_no_callers_time():
    phprof("run", "-q", "--stacks", "-p", "outer,inner", "--", build("nesting.c"), "ever-slower")
    figures = rows()
    assert figures["outer"]["p50_ns"] < 1.1 * figures["inner"]["p50_ns"] + 20 * report()["probe_ns"]


def test_callers_totals_add_up_under_recursion():
    phprof("run", "-q", "-p", "*", "--", build("nesting.c"))
    figures = rows()
    callers = {row["timed_caller"]: row for row in report("-v", "callers", "-f", "walk")["callers"]}
    assert (callers["walk"]["calls"], callers["walk"]["total_ns"]) == (49 * 200, None)
    assert callers["deep"]["total_ns"] + callers["shallow"]["total_ns"] == pytest.approx(
        figures["walk"]["total_ns"])


def test_calls_that_are_open_at_the_end_are_not_said_to_lack_a_duration():
    phprof("run", "-q", "-s", "exit,_exit,__libc_start_main", "--", "sh", "-c", "exit 0")
    assert calls()["__libc_start_main"] == 1
    assert "no duration" not in phprof("report").stdout


@pytest.mark.parametrize("choice", [[], ["-s", "*"]])
@pytest.mark.parametrize("script", ["ls; ls | cat; exec true", "env true"])
def test_exec_and_the_end_of_a_module_are_no_cause_for_a_remark(choice, script):
    phprof("run", "-q", *choice, "--", "sh", "-c", script)
    assert calls()["execve"] and "no duration" not in phprof("report").stdout


@pytest.mark.parametrize("choice, named", [("*alloc,fre?,dls*", None), ("dlsym", "dlsym"),
                                           ("dl*", "dlopen")])
def test_loading_a_module_is_remarked_only_where_it_matters(choice, named):
    phprof("run", "-q", "-s", choice, "--", sys.executable, "-c", "import _ctypes")
    assert any(row["timed_calls"] < row["calls"] for row in rows().values())
    remarks = [note for note in report()["notes"] if "no duration" in note]
    assert [f"no duration ({named})." in note for note in remarks] == [True] * bool(named)
