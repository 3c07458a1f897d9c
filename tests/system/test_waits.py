"""Running, blocked and preempted time, against the program's own clocks."""
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from harness import HOOKS, build, preload, report, rows, settings

MS = 10**6
PARTS = ("self_cpu_ns", "blocked_ns", "preempted_ns")
SOURCES = {"hooks": ([HOOKS], {}),
           "patch": ([], {"patch": "work,compute,nap,both,idle,receive,converse"}),
           "monotonic": ([HOOKS], {"clock": "monotonic"}),
           "timeline": ([HOOKS], {"timeline": 100})}


def play(scene, source="hooks", under=()):
    """Returns the running and the wall time that the program measured, by function."""
    flags, chosen = SOURCES[source]
    result = preload([*under, build("waits.c", *flags), scene], settings(quiet=1, **chosen),
                     check=scene != "killed")
    running, wall = Counter(), Counter()
    for name, cpu_ns, wall_ns in map(str.split, result.stdout.splitlines()):
        running[name] += int(cpu_ns)
        wall[name] += int(wall_ns)
    return running, wall


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("scene", ["alone", "crowded"])
def test_running_time_is_the_cpu_clocks(scene, source):
    running, _ = play(scene, source)
    found = rows()
    for name in ("work", "compute", "both"):
        assert found[name]["cpu_ns"] == approx(running[name], rel=0.03), name
    for row in found.values():
        assert sum(row[part] for part in PARTS) == approx(row["self_ns"], abs=10)
    assert found["compute"]["blocked_ns"] == 0
    assert found["nap"]["self_cpu_ns"] < 5 * MS and found["nap"]["blocked_ns"] > 90 * MS


@pytest.mark.parametrize("source", ["hooks", "timeline"])
def test_a_wait_while_asking_about_waits_is_not_running_time(source):
    running, wall = play("alone", source, under=["strace", "-o", "calls", "-e", "trace=getrusage",
                                                 "-e", "inject=getrusage:delay_exit=5000"])
    assert Path("calls").read_text().count("getrusage(") >= 25  # one for each sleep
    assert wall["work"] - running["work"] > (150 + 25 * 5) * MS  # the sleeps, and those delays
    assert rows("-f", "work")["work"]["cpu_ns"] < 1.3 * running["work"]


def test_preemption_is_told_from_sleep_in_one_call():
    play("crowded")
    found = rows()
    assert found["compute"]["preempted_ns"] > 10 * MS
    assert found["both"]["preempted_ns"] > 10 * MS
    assert found["both"]["blocked_ns"] == approx(50 * MS, rel=0.3)


def test_waits_of_a_few_microseconds_are_not_running_time():
    running, wall = play("brief")
    waited = wall["converse"] - running["converse"]
    assert rows()["converse"]["cpu_ns"] < running["converse"] + waited / 4


def test_a_thread_that_is_still_asleep_at_the_exit_has_not_run():
    running, wall = play("idle")
    profile = report()
    idle = rows()["idle"]
    assert idle["self_cpu_ns"] < 2 * MS and idle["blocked_ns"] > wall["work"] * 0.9
    assert profile["functions"][0]["name"] in ("both", "compute")
    assert running["work"] * 0.97 < profile["cpu_ns"] < running["work"] + 20 * MS


def test_after_a_kill_what_is_unknown_is_null_and_the_rest_stays():
    running, _ = play("killed")
    found = rows()
    assert [found["idle"][part] for part in PARTS] == [None] * 3
    assert found["compute"]["self_cpu_ns"] == approx(running["compute"], rel=0.03)
    assert report()["cpu_ns"] >= running["work"] * 0.97


@pytest.mark.parametrize("directive, flags", [
    ("pause", []), ("reset", []), ("phase", ["--phase", "late"])])
def test_a_directive_divides_a_wait(directive, flags):
    preload([build("waits.c", HOOKS, "-DDIRECTIVES"), directive], settings(quiet=1))
    row = rows(*flags)["receive"]
    assert row["self_ns"] >= 20 * MS and row["self_cpu_ns"] < 2 * MS
    assert 19 * MS <= report(*flags)["cpu_ns"] < 40 * MS
