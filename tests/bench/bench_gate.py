"""Beside four busy loops: the error of running time, and how often `diff --fail-over 5%` errs."""
import contextlib
import os
import shutil

from bench.measure import Row, benchmark
from harness import HOOKS, build, phprof, rows, started

TRIALS, LOOPS, CORES = 100, 4, 2


@contextlib.contextmanager
def busy_machine():
    """Whatever is started meanwhile shares two cores with the loops."""
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, sorted(cores)[:CORES])
        for _ in range(LOOPS):
            stack.enter_context(started(["sh", "-c", "while :; do :; done"]))
        yield


def record(folder, *command):
    shutil.rmtree(folder, ignore_errors=True)
    phprof("run", "-q", "--repeat", 3, "-o", folder, "--", *command, timeout=None)


def gate_fails(base, new):
    status = phprof("diff", base, new, "--fail-over", "5%", check=False, timeout=None).status
    assert status in (0, 1)
    return status


def gate(program, detail):
    """Each trial's base is also the identical build that the trial before it is compared with."""
    false_alarms = caught = 0
    with busy_machine():
        record("base", *program, 100)
        for _ in range(TRIALS):
            record("slower", *program, 110)
            record("identical", *program, 100)
            caught += gate_fails("base", "slower")
            false_alarms += gate_fails("base", "identical")
            shutil.rmtree("base")
            os.rename("identical", "base")
    detail = f"{TRIALS} trials of three runs a side; {detail}"
    yield Row("one function 10% slower: caught", caught, "%", at_least=90, detail=detail)
    yield Row("identical builds: failed", false_alarms, "%", at_most=2, detail=detail)


@benchmark("gate-one-call", 1, 1, 5_000_000)
@benchmark("gate-many", 50, 20, 10_000)
@benchmark("gate", 3, 100, 20_000)
def gate_with_hooks(functions, calls, steps):
    return gate([build("stages.c", HOOKS), functions, calls, steps],
                f"functions: {functions}, calls of each: {calls}")


@benchmark("gate-overview")
def gate_with_nothing_chosen():
    return gate([build("chores.c"), 40_000], "nothing chosen, and the function is called once")


@benchmark("running-time")
def running_time():
    errors = []
    with busy_machine():
        for _ in range(10):
            lines = phprof("run", "-q", "--", build("chores.c"), 400_000, 100).stdout.splitlines()
            found = rows()
            errors += [abs(found[name]["cpu_ns"] / int(ns) - 1)
                       for name, ns in map(str.split, lines) if name == "hash_numbers"]
    yield Row("running time, off the program's own CPU clock", 100 * max(errors), "%", at_most=3,
              detail="the worst of 10 runs")
