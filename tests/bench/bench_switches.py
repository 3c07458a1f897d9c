"""What the calls cost that are always timed: OpenMP's, and switches of fibers."""
from bench.measure import HERE, Row, benchmark, in_turns, milliseconds, plain, profiled
from harness import build

LOOPS = {"regions": ("an empty OpenMP region of two threads", 100_000),
         "barriers": ("a barrier of two threads", 200_000),
         "tasks": ("an empty task", 1_000_000),
         "fibers": ("a switch of Boost.Context", 1_000_000)}


@benchmark("switches")
def switches():
    program = build(HERE / "switches.cpp", "-fopenmp", "-lboost_context")
    for loop, (what, count) in LOOPS.items():
        command = [program, loop, count]
        alone, ours = in_turns(plain(command), profiled(command))
        yield Row(f"added to {what}", (ours - alone) / count * 1e9, "ns",
                  detail=milliseconds(alone=alone, phprof=ours))
