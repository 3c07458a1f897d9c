"""One process or thread of many: --pid, --thread and --only, names, and idle wrappers."""
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import skips
from harness import PHPROF, TIMEOUT, build, phprof, report, rows, started

QUICK, SLOW, SLOW_NS, BURN_NS, CROWD = 300, 10, 2e6, 60e6, 100


def record(*arguments, options=("-p", "serve")):
    """Returns the workers' pids."""
    return phprof("run", "-q", *options, "--", build("workers.c"), *arguments).stdout.split()


def refusal(*arguments):
    result = phprof("report", *arguments, check=False)
    assert result.status == 2 and not result.stdout
    return result.stderr


def listed(view, *arguments):
    return report("--view", view, *arguments)[view]


def check_choices(first, second, *path):
    assert rows(*path)["serve"]["calls"] == 3 * (QUICK + SLOW + 1)
    assert rows("--pid", second, *path)["serve"]["calls"] == 2 * (QUICK + SLOW) + 1
    quick = rows("--thread", "quick", *path)["serve"]
    assert quick["calls"] == 3 * QUICK and quick["p90_ns"] < SLOW_NS / 10
    slow = rows("--thread", "slow-with-a-long-name", "--pid", first, *path)["serve"]
    assert slow["calls"] == SLOW and slow["min_ns"] >= SLOW_NS
    tid, = (row["tid"] for row in listed("threads", "--pid", second, *path)
            if row["thread"] == "quick")
    assert rows("--thread", tid, *path)["serve"]["calls"] == 2 * QUICK
    assert {row["tid"] for row in listed("slowest", "--thread", tid, *path)} == {tid}
    both = report("--pid", first, "--thread", "[qs]*", *path)
    assert (both["processes"], both["threads"]) == (1, 2)


def test_a_choice_has_its_own_figures_also_after_merges():
    first, second = record()
    check_choices(first, second)
    phprof("merge", "-o", "once.phprof")
    phprof("merge", "once.phprof", "-o", "twice.phprof")
    check_choices(first, second, "twice.phprof")
    metrics = phprof("export", "--format", "openmetrics", "--thread", "quick").stdout
    assert [line.split()[-1] for line in metrics.splitlines()
            if line.startswith("phprof_calls")] == [str(3 * QUICK)]
    page = phprof("html", "-o", "-", "--thread", "quick").stdout
    assert '"quick"' in page and "slow-with" not in page
    assert "no process 1 " in refusal("--pid", 1)
    assert "no thread 'none'" in refusal("--thread", "none")
    assert "running process" in refusal("--only")


def test_a_thread_has_its_own_cpu_time():
    first, _ = record()
    assert 0.95 * BURN_NS < report("--pid", first, "--thread", "quick")["cpu_ns"] < 1.5 * BURN_NS


@pytest.mark.skipif(skips.perf_events_are_refused(), reason="needs perf events")
def test_samples_follow_the_choice():
    first, _ = record(options=("--sample", "-s", "usleep,clock_gettime"))
    whole = rows()["burn_in_slow"]["self_cpu_ns"]
    assert rows("--pid", first)["burn_in_slow"]["self_cpu_ns"] < 0.8 * whole
    quick = rows("--thread", "quick")
    assert "burn_in_slow" not in quick and quick["burn_in_quick"]["cpu_percent"] > 60


def test_pooled_threads_are_never_taken_for_one():
    record("crowd")
    pools = [row for row in listed("threads") if row["thread_count"] > 1]
    assert pools and {row["thread"] for row in pools} == {""}
    thirds = report("--thread", "third")
    assert 0 < thirds["functions"][0]["calls"] < CROWD / 3
    assert any("pooled" in note for note in thirds["notes"])
    assert "pooled" in refusal("--thread", 1)


@contextmanager
def staying():
    command = [PHPROF, "run", "-q", "-p", "serve", "--", build("workers.c"), "stay"]
    with started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        lines = [child.stdout.readline().strip() for _ in range(6)]
        yield child, *(line for line in lines if line != "ready")


@skips.needs_zydis
def test_a_live_run_is_running_and_keeps_its_names_through_a_kill():
    with staying() as (child, first, second):
        check_choices(first, second, first)
        assert rows(second, "--only")["serve"]["calls"] == 2 * (QUICK + SLOW) + 1
        text = phprof("report", first).stdout
        assert "running" in text.splitlines()[0] and "incomplete" not in text.lower()
        assert report(first)["running"]
        os.kill(int(first), signal.SIGKILL)
        child.stdin.close()
        child.wait(TIMEOUT)
    check_choices(first, second)
    assert sorted(row["name"] or "" for row in listed("processes")) == ["", "first", "second"]


@pytest.mark.parametrize("title, name", [
    ("nginx: master process /secret -g worker", "workers: master process"),
    ("postgres: 15/main: checkpointer ", "workers: checkpointer"),
    ("postgres: secret db [local] idle", None)])
def test_a_title_gives_a_role_and_nothing_else(title, name):
    record(title)
    assert [row["name"] for row in listed("processes")] == [name]
    assert not any(b"secret" in file.read_bytes() for file in Path().glob("*/*/*.phprof"))


@pytest.mark.parametrize("chosen", [[], ["-s", "malloc"]], ids=["overview", "malloc"])
def test_idle_wrappers_neither_have_rows_nor_name_the_run(chosen):
    summary = phprof("run", *chosen, "--", "sh", "-c", f"env {build('workers.c')}; :").stderr
    assert summary.startswith("[phprof] workers: ")
    assert Path(report()["program"]).name == "workers"
    for options, programs in ([], {"workers"}), (["--all-processes"], {"workers", "sh", "env"}):
        assert {Path(row["program"]).name for row in listed("processes", *options)} == programs
    assert not {"sh", "env"} & {row["thread"] for row in listed("threads")}
