"""What attaching costs a program: its longest pause, each call, and nothing afterwards."""
import signal
import statistics
import subprocess
import time

from attaching import answering, attached
from bench import measure
from bench.measure import HERE, Row, benchmark
from harness import LIBRARY, build, settings, started

CALLS = 5_000_000
WATCHER_IN_PYTHON = """
import select, sys, time
print(flush=True)
while sys.stdin.readline():
    longest, last = 0, time.monotonic_ns()
    while not select.select([0], [], [], 0)[0]:
        longest, last = max(longest, (now := time.monotonic_ns()) - last), now
    print(longest + 0 * len(sys.stdin.readline()), flush=True)
"""
IN_PYTHON = ("PyList_New,PyList_Append,PyDict_New,PyDict_SetItem,PyTuple_New,PyLong_FromLong,"
             "PyObject_Call,PyNumber_Add,PyObject_GetAttr,PySequence_Fast")


def program():
    return [build(HERE / "attached.c")]


def longest_pause_ms(command, patterns):
    """Over a first attach and its detach, with the program's only thread borrowed."""
    with answering(command) as watcher:
        print("watch", file=watcher.stdin, flush=True)
        time.sleep(0.05)
        with attached(watcher.pid, "-p", patterns):
            time.sleep(0.05)
        return float(watcher.ask("")) / 1e6


@benchmark("attach-pause-python", ["/usr/bin/python3", "-c", WATCHER_IN_PYTHON], IN_PYTHON)
@benchmark("attach-pause", None, "step*")
def pause(command, patterns):
    pauses = [longest_pause_ms(command or program(), patterns) for _ in range(2 * measure.rounds)]
    yield Row("longest pause, for ten functions", statistics.median(pauses), "ms", at_most=10,
              detail=f"median of {len(pauses)}; the worst was {max(pauses):.1f} ms")


def best_ns(*programs, calls=CALLS, repeat=1):
    turns = [[float(each.ask(f"time {calls}")) for each in programs]
             for _ in range(repeat * measure.rounds)]
    return [min(times) for times in zip(*turns)]


def under_bpftrace(probed):
    place = f"{program()[0]}:step0"
    script = (f"uprobe:{place} {{ @start[tid] = nsecs; }} uretprobe:{place} "
              "{ @ns = hist(nsecs - @start[tid]); delete(@start[tid]); }")
    with started(["bpftrace", "-p", probed.pid, "-e", script], stdout=subprocess.PIPE) as tool:
        tool.stdout.readline()
        time.sleep(1)
        [each] = best_ns(probed, calls=CALLS // 100)
        tool.send_signal(signal.SIGINT)
        assert b"@ns" in tool.stdout.read(), "bpftrace saw no call; it needs root and uprobes"
    return each


@benchmark("attach-call")
def call():
    preloading = {"LD_PRELOAD": LIBRARY} | settings(patch="step0", quiet=1)
    with (answering(program()) as bare, answering(program()) as target,
          answering(program(), env=preloading) as preloaded):
        with attached(target.pid, "-p", "step0"):
            ours, usual = best_ns(target, preloaded)
        yield Row("attached / preloaded", ours / usual, at_most=1.03,
                  detail=f"attached {ours:.1f} ns, preloaded {usual:.1f} ns")
        after, before = best_ns(target, bare, calls=4 * CALLS, repeat=4)
        yield Row("detached / never attached", after / before, at_most=1.01,
                  detail=f"detached {after:.2f} ns, never attached {before:.2f} ns")
        theirs = under_bpftrace(bare)
        yield Row("added by bpftrace / by phprof", (theirs - before) / (ours - before), at_least=50,
                  detail=f"bpftrace {theirs:,.0f} ns, phprof {ours:.1f} ns")
