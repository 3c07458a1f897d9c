"""What --by and the count of errors cost."""
from bench.measure import (HERE, Row, benchmark, in_turns, milliseconds, plain, profiled,
                           uftrace_record)
from harness import WORKLOADS, build, footprint

BY = "library_step=arg1/long"


def command(calls, distinct):
    library = build(WORKLOADS / "libstep.c", "-shared", "-fPIC", name="libstep.so")
    return [build(HERE / "values.c", library), calls, distinct]


@benchmark("by")
def by_number():
    calls = command(4_000_000, 16)
    bare, timed, grouped, beside, theirs = in_turns(
        plain(calls), profiled(calls, symbols="library_step"), profiled(calls, by=BY),
        profiled(calls, symbols="library_step", by="atol=result/long"),
        plain(uftrace_record(calls, "--force", "-A", "library_step@arg1")))
    yield Row("a call by a number / a timed one", grouped / timed, at_most=1.5,
              detail=milliseconds(timed=timed, by=grouped))
    yield Row("time added by `--by` / by `uftrace -A`", (grouped - bare) / (theirs - bare),
              at_most=0.5, detail=milliseconds(unprofiled=bare, uftrace=theirs, phprof=grouped))
    yield Row("a timed call with `--by` on another function / without", beside / timed,
              at_most=1.03, detail=milliseconds(without=timed, beside=beside))


@benchmark("by-endless")
def endless():
    calls = command(2_000_000, 2_000_000)
    timed, grouped = in_turns(profiled(calls, symbols="library_step"), profiled(calls, by=BY))
    yield Row("a call with a new value / a timed one", grouped / timed,
              detail=milliseconds(timed=timed, by=grouped))
    peak, _ = footprint([f"PHPROF_BY={BY}", *calls], "runs")
    yield Row("peak memory with two million values", peak / 2**20, "MiB", at_most=16)


@benchmark("errors")
def errors():
    calls = command(4_000_000, 0)
    unchecked, checked = in_turns(profiled(calls, symbols="free"),
                                  profiled(calls, symbols="malloc"))
    yield Row("timing `malloc`, with its errors / `free`", checked / unchecked,
              detail=milliseconds(free=unchecked, malloc=checked))
