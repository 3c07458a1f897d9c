"""How often `diff --fail-over 5%` is right on this machine, with three real runs a side."""
import shutil

from bench.measure import Row, benchmark
from harness import HOOKS, build, phprof

TRIALS = 100


def gate_fails(program, percent):
    shutil.rmtree("new", ignore_errors=True)
    phprof("run", "-q", "--repeat", 3, "-o", "new", "--", *program, percent)
    status = phprof("diff", "base", "new", "--fail-over", "5%", check=False).status
    assert status in (0, 1)
    return status


@benchmark("gate-one-call", 1, 1, 10_000_000)
@benchmark("gate-many", 50, 20, 10_000)
@benchmark("gate", 3, 100, 30_000)
def gate(functions, calls, steps):
    program = [build("stages.c", HOOKS), functions, calls, steps]
    false_alarms = caught = 0
    for _ in range(TRIALS):
        shutil.rmtree("base", ignore_errors=True)
        phprof("run", "-q", "--repeat", 3, "-o", "base", "--", *program, 100)
        false_alarms += gate_fails(program, 100)
        caught += gate_fails(program, 110)
    detail = f"{TRIALS} trials; functions: {functions}, calls of each: {calls}"
    yield Row("one function 10% slower: caught", caught, "%", at_least=95, detail=detail)
    yield Row("identical builds: failed", false_alarms, "%", at_most=2, detail=detail)
