"""A run that failed says so everywhere, and passes no gate."""
import json

import pytest

from harness import HOOKS, build, phprof, preload, report
from reports import text, view

ANY_SLOWDOWN = ["--fail-over", "100000000%"]


def record(folder, *command):
    phprof("run", "-q", "-o", folder, "--", *command, check=False)


def gate(*arguments):
    return phprof("diff", *arguments, *ANY_SLOWDOWN, check=False)


@pytest.fixture(name="program")
def program_with_a_good_run():
    program = build("endings.c", HOOKS)
    record("good", program)
    return program


@pytest.mark.parametrize("ending, status, signal, words", [
    ("return", 3, None, "endings exited with status 3"),
    ("_exit", 4, None, "endings exited with status 4"),
    ("abort", None, 6, "endings was killed by SIGABRT"),
    ("kill", None, 9, "endings was killed by SIGKILL"),
])
def test_a_failed_program(program, ending, status, signal, words):
    record("bad", program, ending)
    phprof("merge", "bad", "-o", "merged")
    for sides in (["good", "bad"], ["bad", "good"], ["good", "merged"]):
        result = gate(*sides)
        assert result.status == 1 and "a run failed" in result.stdout
        assert json.loads(gate(*sides, "--format", "json").stdout)["gate_failed"]
        assert words in phprof("diff", *sides).stdout
    assert words in text("bad") and words in phprof("html", "bad", "-o", "-").stdout
    assert report("bad")["failure"] == {"program": str(program), "exit_status": status,
                                        "signal": signal}
    [process] = view("processes", "bad")
    assert (process["exit_status"], process["signal"]) == (status, signal)


def test_one_failure_among_good_repeats(program):
    for ending in ("", "return", "", ""):
        preload([program, ending], check=False)
    assert gate("good", "phprof.out").status == 1


@pytest.mark.parametrize("ending, status, signal", [("exit 5", 5, None), ("kill $$", None, 15)])
def test_a_failed_script_that_is_left_out_of_the_figures(program, ending, status, signal):
    record("bad", "sh", "-c", f"{program}; {ending}")
    assert gate("good", "bad").status == 1
    profile = report("bad")
    assert (profile["failure"]["exit_status"], profile["failure"]["signal"]) == (status, signal)
    assert {row["name"] for row in profile["functions"]} == {"main", "step"}


def test_a_killed_child_fails_the_gate(program):
    record("bad", program, "kill-child")
    assert gate("good", "bad").status == 1


def test_the_status_of_a_child_is_its_parent_s_business(program):
    record("fine", program, "fail-child")
    assert gate("good", "fine").status == 0 and report("fine")["failure"] is None
