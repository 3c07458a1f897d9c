"""OpenMP's regions, barriers and balance, with gcc's runtime and LLVM's."""
import pytest

import skips
from harness import HOOKS, LIBRARY, build, phprof, preload, report, rows, settings, started
from lives import wait_until
from marks import MS
from reports import line_of, view

RUNTIMES = pytest.mark.parametrize("clang", [False, True], ids=["gcc", "llvm"])
SPINNING = {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"}
WORK = 260 * MS  # of each part of openmp.c


def program(clang, *flags):
    return build("openmp.c", "-fopenmp", *flags, clang=clang)


def name_of(part, construct="parallel"):
    return f"{part} [{construct} openmp.c:{line_of(part, 'openmp.c')}]"


def check_that_only_work_runs():
    """However long the threads spun, on however busy a machine."""
    whole = report()
    assert whole["cpu_ns"] == pytest.approx(WORK, rel=0.25)
    assert sum(row["self_cpu_ns"] or 0 for row in whole["functions"]) == pytest.approx(
        WORK, rel=0.25)
    assert whole["spin_ns"] > 0
    assert sum(row["blocked_ns"] or 0 for row in whole["functions"]) > 0


def test_top_names_a_region_in_each_interval():
    with started([program(False), "forever"], {"LD_PRELOAD": LIBRARY}) as app:
        wait_until(lambda: name_of("loop") in phprof("report", app.pid, check=False).stdout)
        shown = phprof("top", "--batch", "-n", 1, "-d", 0.2, app.pid).stdout
    assert "\nLast " in shown and name_of("loop") in shown


@RUNTIMES
@pytest.mark.parametrize("part, runs", [("loop", 20), ("barriers", 4)])
def test_the_summary_names_the_slow_thread(clang, part, runs):
    result = phprof("run", "--", program(clang), part, env=SPINNING | {"COLUMNS": 200})
    tid = int(result.stdout)
    assert f"of 4 OpenMP threads is thread 2, tid {tid}: " in result.stderr
    assert f"in {name_of(part)}, against" in result.stderr
    check_that_only_work_runs()
    region = rows()[name_of(part)]
    assert (region["calls"], region["slowest_thread"], report()["slowest_tid"]) == (runs, 2, tid)
    assert [region[f"thread_{key}_ns"] for key in ("min", "mean", "max")] == pytest.approx(
        [20 * MS, 65 * MS, 200 * MS], rel=0.25)
    busiest = max(view("threads"), key=lambda thread: thread["cpu_ns"])
    assert busiest["tid"] == tid and busiest["cpu_percent"] > 60


@RUNTIMES
@pytest.mark.parametrize("flags, values", [
    ([], {}), (["-s"], {}), ([HOOKS], {}), (["-fno-plt"], {"symbols": "printf"}),
    ([], {"patch": "work", "exclude": "loop*,.omp*"}),
    ([], {"symbols": "omp_*,GOMP_*,__kmpc_*"})], ids=str)
def test_whatever_is_timed(clang, flags, values):
    result = preload([program(clang, *flags), "loop"], SPINNING | settings(**values))
    assert f"is thread 2, tid {int(result.stdout)}: " in " ".join(result.stderr.split())
    check_that_only_work_runs()
    assert [row["calls"] for name, row in rows().items() if "[parallel" in name] == [20]


@RUNTIMES
@pytest.mark.parametrize("flags", [[], ["-s"]], ids=str)
def test_tasks_that_run_at_a_barrier_are_work(clang, flags):
    result = phprof("run", "--", program(clang, *flags), "tasks", env=SPINNING | {"COLUMNS": 200})
    check_that_only_work_runs()
    assert "in regions and tasks" in result.stderr
    [(name, task)] = [(name, row) for name, row in rows().items() if "[task" in name]
    assert task["calls"] == 52 and (flags or name == name_of("tasks", "task"))


@RUNTIMES
def test_a_region_that_began_in_a_pause_is_not_waiting(clang):
    """Its barriers have no frames, so spinning there would be running time, of any length."""
    preload([program(clang, "-DMARKS")], {"OMP_WAIT_POLICY": "passive"})
    assert report()["cpu_ns"] == pytest.approx((52 + 200) * MS, rel=0.25)


@skips.needs_zydis
def test_a_runtime_that_is_linked_in():
    flags = ["-Wl,--as-needed,-Bstatic,-lgomp,-Bdynamic"]
    phprof("run", "--", program(False, *flags), "barriers", env=SPINNING)
    check_that_only_work_runs()
    assert rows()[name_of("barriers")]["thread_max_ns"] == pytest.approx(200 * MS, rel=0.25)


def test_merging_keeps_the_balance():
    preload([program(False), "loop"])
    phprof("merge", "phprof.out", "-o", "merged.phprof")
    assert report("merged.phprof")["slowest_thread"] == 2
    assert list(rows("merged.phprof", "--function", "loop [parallel*")) == [name_of("loop")]
