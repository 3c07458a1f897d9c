"""What timing a call costs, against the two clock reads alone and against uftrace."""
from dataclasses import dataclass

from bench.measure import (HERE, Job, Row, benchmark, floor, in_turns, milliseconds, plain,
                           profiled, uftrace_record)
from harness import HOOKS, PHPROF, build, run, workload

COUNTS = {"leaf": 10_000_000, "fib": 33, "wide": 10_000_000, "threads": 10_000_000,
          "library": 10_000_000}


def command(name, *flags):
    if name == "long":
        return [build("stages.c"), 50, 2000, 3000, 100]
    if name in COUNTS:
        return [*workload("calls", *flags), name, COUNTS[name]]
    return workload(name, *flags)


@benchmark("json", "json", 1.15)
@benchmark("js", "js", 1.15)
@benchmark("wide", "wide", 1.5)
@benchmark("threads", "threads", 1.15)
@benchmark("fib", "fib", 1.15)
@benchmark("leaf", "leaf", 1.15)
def hooks(name, target):
    hooked = command(name, HOOKS)
    bare, least, ours = in_turns(plain(command(name)), floor(hooked), profiled(hooked))
    yield Row("hooks / fenced floor", ours / least, at_most=target,
              detail=milliseconds(unprofiled=bare, floor=least, phprof=ours))


@benchmark("library")
def symbols():
    calls = command("library")
    bare, least, ours = in_turns(plain(calls), floor(command("leaf", HOOKS)),
                                 profiled(calls, symbols="library_step"))
    yield Row("symbols / leaf's fenced floor", ours / least, at_most=1.15,
              detail=milliseconds(unprofiled=bare, floor=least, phprof=ours))


@benchmark("unordered")
def unordered():
    leaf = command("leaf", HOOKS)
    least, ours = in_turns(floor(leaf, "-DUNORDERED"), profiled(leaf, clock="tsc-unordered"))
    yield Row("leaf, `tsc-unordered` / unordered floor", ours / least, at_most=1.15,
              detail=milliseconds(floor=least, phprof=ours))


def against_uftrace(what, ours, theirs, target=None, repeat=1):
    our_time, their_time = in_turns(Job(ours), Job(theirs), repeat=repeat)
    return Row(f"{what}: uftrace / phprof", their_time / our_time, at_least=target,
               detail=milliseconds(uftrace=their_time, phprof=our_time))


def phprof_run(program, *flags):
    return [PHPROF, "run", *flags, "--", *program]


@benchmark("uftrace-leaf")
def uftrace_leaf():
    leaf = command("leaf", HOOKS)
    ours, theirs = phprof_run(leaf), uftrace_record(leaf, "--no-libcall")
    yield against_uftrace("to run", [ours], [theirs], 1.6)
    yield against_uftrace("to a finished report", [ours, [PHPROF, "report"]],
                          [theirs, ["uftrace", "report"]], 5)


@benchmark("uftrace-json", "json")
@benchmark("uftrace-js", "js")
@benchmark("uftrace-wide", "wide")
@benchmark("uftrace-threads", "threads")
@benchmark("uftrace-fib", "fib")
def uftrace_hooks(name):
    hooked = command(name, HOOKS)
    yield against_uftrace("to run", [phprof_run(hooked)], [uftrace_record(hooked, "--no-libcall")])


@benchmark("uftrace-library")
def uftrace_library():
    calls = command("library")
    yield against_uftrace("to run", [phprof_run(calls, "-s", "*")],
                          [uftrace_record(calls, "--force")])


@benchmark("trivial")
def trivial():
    program = [build(HERE / "trivial.c", HOOKS)]
    bare, preloaded, wrapped, theirs = in_turns(
        plain(program), profiled(program), plain(phprof_run(program)),
        plain(uftrace_record(program, "--no-libcall")), repeat=8)
    for what, ours in (("preloaded", preloaded), ("`phprof run`", wrapped)):
        yield Row(f"{what} / uftrace", ours / theirs, at_most=0.25,
                  detail=milliseconds(unprofiled=bare, uftrace=theirs, phprof=ours))


@benchmark("patch-json", "json")
@benchmark("patch-js", "js")
def patching(name):
    program = command(name)
    # uftrace's patching breaks Duktape's longjmp, so its status is not checked.
    peer = Job([uftrace_record(program, "--no-libcall", "-P", ".")], check=False)
    bare, ours, theirs = in_turns(plain(program), profiled(program, patch="*"), peer)
    yield Row("time added by `-p '*'` / by `uftrace -P .`", (ours - bare) / (theirs - bare),
              at_most=0.4, detail=milliseconds(unprofiled=bare, uftrace=theirs, phprof=ours))


@benchmark("patch-start")
def patching_start():
    program = [build("distinct_functions.c")]
    bare, paused, ours = in_turns(plain(program), profiled(program, patch="*", paused=1),
                                  profiled(program, patch="*"))
    yield Row("patching 10,000 functions", (paused - bare) * 1000, "ms", at_most=100,
              detail=milliseconds(unprofiled=bare, paused=paused, recording=ours))


@benchmark("sample-json", "json")
@benchmark("sample-js", "js")
@benchmark("sample-leaf", "leaf")
def sampling(name):
    hooked = command(name, HOOKS)
    empty, least, ours = in_turns(plain(hooked), floor(hooked, "-DUNORDERED"),
                                  profiled(hooked, sample=1))
    yield Row("hooks under `--sample` / unordered floor", ours / least, at_most=0.5,
              detail=milliseconds(**{"empty hooks": empty}, floor=least, phprof=ours))


@benchmark("first-run-long", "long", 1.15)
@benchmark("first-run-json", "json", 1.5)
@benchmark("first-run-js", "js", 1.5)
def first_run(name, target):
    program = command(name)
    bare, *ours = in_turns(plain(program), profiled(program), plain(phprof_run(program)), repeat=2)
    for way, time in zip(("preloaded", "with the sampler"), ours):
        yield Row(f"nothing chosen, {way} / unprofiled", time / bare, at_most=target,
                  detail=milliseconds(unprofiled=bare, phprof=time))


@dataclass
class TimedInside:
    """A job of which only the program is timed, by a shell between it and the tool."""
    tool: list
    program: list

    def seconds(self):
        shell = ["bash", "-c", 'TIMEFORMAT=%R; time "$@"', "bash"]
        return float(run([*self.tool, *shell, *self.program], {"LC_ALL": "C"}).stderr.split()[-1])


@benchmark("perf-long", "long")
@benchmark("perf-json", "json")
@benchmark("perf-js", "js")
def against_perf(name):
    """perf idles for up to a second as it ends, so the program is timed from inside it."""
    program = command(name)
    perf = ["perf", "record", "-q", "-B", "-N", "--no-bpf-event", "-e", "cpu-clock", "-g", "--"]
    bare, ours, theirs = in_turns(TimedInside([], program), plain(phprof_run(program)),
                                  TimedInside(perf, program), repeat=2)
    for what, time in (("`phprof run`", ours), ("`perf record -g`, without its start", theirs)):
        yield Row(f"{what} / unprofiled", time / bare,
                  detail=milliseconds(unprofiled=bare, profiled=time))


@benchmark("first-run-true")
def first_run_of_nothing():
    time, = in_turns(plain(phprof_run(["true"])), repeat=8)
    yield Row("`phprof run -- true`", time * 1000, "ms", at_most=5)


@benchmark("options")
def options():
    leaf = [*workload("calls", HOOKS), "leaf", 2_000_000]
    chosen = {"`--clock monotonic`": {"clock": "monotonic"}, "`--clock cpu`": {"clock": "cpu"},
              "`--timeline 100000`": {"timeline": 100000}, "`--stacks`": {"stacks": 1},
              "`--paused`": {"paused": 1}, "`-x leaf`": {"exclude": "leaf"}}
    usual, *times = in_turns(profiled(leaf), *(profiled(leaf, **one) for one in chosen.values()))
    for option, time in zip(chosen, times):
        yield Row(f"leaf with {option} / without", time / usual,
                  detail=milliseconds(without=usual, phprof=time))
