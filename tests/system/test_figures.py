"""Durations on real clocks, against what the program knows."""
import os

import pytest

from harness import HOOKS, LIBRARY, build, phprof, preload, report, rows, run, settings, workload

MS = 10**6
NAMES = "spin,chase,empty,nap"
SOURCES = ["hooks", "symbols", "patch"]


def profile(story, source="hooks", **chosen):
    """Returns the lines that timings.c prints, as a name and numbers."""
    if source == "hooks":
        program = build("timings.c", HOOKS)
    else:
        library = build("timings.c", "-DLIBRARY", "-shared", "-fPIC")
        program, chosen = build("timings.c", "-DPROGRAM", library), chosen | {source: NAMES}
    lines = preload([program, story], settings(quiet=1, **chosen)).stdout.splitlines()
    return [(name, *map(int, numbers)) for name, *numbers in map(str.split, lines)]


@pytest.mark.parametrize("source, clock", [*((source, "tsc") for source in SOURCES),
                                           ("hooks", "tsc-unordered"), ("hooks", "monotonic")])
def test_threads_of_different_speeds_lie_between_the_programs_own_readings(source, clock):
    measured = profile("threads", source, clock=clock)
    row = rows()["spin"]
    assert row["calls"] == row["timed_calls"] == 60
    for field, column, merge in (("total_ns", 2, sum), ("min_ns", 3, min), ("max_ns", 4, max)):
        inside, outside = (merge(line[column] for line in measured if line[0] == side)
                           for side in ("inside", "outside"))
        assert inside * 0.998 <= row[field] <= outside * 1.002, field


@pytest.mark.parametrize("source", SOURCES)
def test_a_cache_miss_is_charged_to_the_call_that_waits_for_it(source):
    profile("miss", source)
    figures = rows()
    assert figures["chase"]["p50_ns"] > figures["empty"]["p50_ns"] + 40
    assert figures["empty"]["p50_ns"] < report()["probe_ns"] * 1.5


def test_the_cpu_clock_leaves_out_sleep():
    profile("sleep", clock="cpu")
    assert report()["clock"] == "cpu" and rows()["nap"]["total_ns"] < 10 * MS
    profile("sleep", clock="monotonic")
    assert report()["clock"] == "monotonic" and rows()["nap"]["total_ns"] >= 100 * MS


@pytest.mark.skipif(os.geteuid() != 0 or os.uname().machine != "x86_64", reason="needs to mount")
def test_a_tsc_that_the_kernel_dropped_is_not_used(tmp_path):
    (tmp_path / "source").write_text("hpet\n")
    script = ("mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource"
              f" && LD_PRELOAD={LIBRARY} {build('timings.c', HOOKS)} sleep")
    run(["unshare", "--mount", "sh", "-c", script])
    assert report()["clock"] == "monotonic" and rows()["nap"]["total_ns"] >= 100 * MS


@pytest.mark.parametrize("how", ["throw", "jump"])
@pytest.mark.parametrize("flags, clang", [([HOOKS], False), ([HOOKS], True), ([], False),
                                          (["-static-libgcc", "-static-libstdc++"], False)])
def test_a_call_that_is_left_ends_at_that_moment(how, flags, clang):
    patch = {} if HOOKS in flags else settings(patch="main,outer,inner,afterwards")
    result = preload([build("leaving.cpp", *flags, clang=clang), how], patch | settings(quiet=1))
    figures, until_landing = rows(), int(result.stdout)
    for name in ("outer", "inner"):
        assert figures[name]["timed_calls"] == 1
        assert 20 * MS <= figures[name]["max_ns"] == figures[name]["total_ns"]
        assert figures[name]["total_ns"] < until_landing * 1.01
    assert figures["main"]["self_ns"] >= 300 * MS
    assert "main;afterwards " in phprof("export", "--format", "folded").stdout


def test_the_time_that_goes_into_new_paths_is_in_no_call():
    def part_of_elapsed_time():
        result = preload([*workload("calls", HOOKS), "wide", 2000], settings(quiet=1))
        return rows()["main"]["total_ns"] / (2000 * float(result.stdout.split()[2]))

    assert min(part_of_elapsed_time() for _ in range(5)) < 0.5
