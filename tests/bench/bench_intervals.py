"""What keeping intervals costs: the CPU time of the process that takes them, and their space."""
import contextlib
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.measure import Row, benchmark
from harness import PHPROF, build, report, started

SECONDS = 10
BUSY_PYTHON = [sys.executable, "-c", f"""
import json, re, time
end = time.monotonic() + {SECONDS + 1}
while time.monotonic() < end:
    re.findall(r"\\d+", json.dumps(sorted(json.loads(str(list(range(2000)))), key=str)))
"""]


def timekeeper_cpu_seconds(command):
    for child in Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError):
            if Path(f"/proc/{child}/comm").read_text() == "phprof-interval\n":
                return int(Path(f"/proc/{child}/schedstat").read_text().split()[0]) / 1e9
    raise LookupError("the run has no timekeeper")


def share_of_a_core(what, program, *flags):
    with started([PHPROF, "run", "-q", *flags, "--", *program], stdout=subprocess.DEVNULL) as run:
        time.sleep(SECONDS + 0.5)
        share = timekeeper_cpu_seconds(run) / (time.perf_counter() - run.started_at)
        run.wait()
    intervals = report("--view", "intervals")["intervals"]
    length = statistics.median(row["length_ns"] for row in intervals) / 1e9
    return Row(f"intervals of {what}: share of a core", share * 100, "%", at_most=2,
               detail=f"{len({row['name'] for row in intervals}):,} functions, "
                      f"intervals of {length:.1f} s")


def requests(workers):
    return [build("spike.c"), SECONDS * 500 + 500, SECONDS * 500 + 500, workers]


@benchmark("intervals-one", "a server", 1)
@benchmark("intervals-many", "32 busy workers", 32)
def servers(what, workers):
    yield share_of_a_core(what, requests(workers))


@benchmark("intervals-large")
def all_of_python():
    yield share_of_a_core("Python with `-p '*@*'`", BUSY_PYTHON, "-p", "*@*")


@benchmark("intervals-space")
def space():
    with started([PHPROF, "run", "-q", "--interval", "1ms", "--", *requests(1)],
                 stdout=subprocess.DEVNULL) as run:
        run.wait()
    whole = report("--view", "intervals", "-f", "request")
    size = sum(path.stat().st_size for path in Path().rglob("*.intervals"))
    yield Row("intervals kept of a run of 11,000 steps", len(whole["intervals"]), "",
              at_most=4001, detail=f"{size / 1e6:.1f} MB, slowest call "
              f"{max(row['max_ns'] or 0 for row in whole['intervals']) / 1e6:.0f} ms")
