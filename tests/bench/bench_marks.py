"""What the marks of phprof.h cost, with the library and without."""
from bench.measure import HERE, Row, benchmark, floor, in_turns, milliseconds, plain, profiled
from harness import build
from marks import command

PAIRS = 5_000_000
LOOPS = {"literal": ("begin and end, literal name", 1.15),
         "buffer": ("begin and end, name in a reused buffer", 1.5),
         "scope": ("`PHPROF_SCOPE`", None),
         "next": ("two `phprof_next`", None),
         "timer": ("start and stop", None),
         "span": ("a span", None),
         "count": ("two `phprof_count`", None)}


@benchmark("marks")
def marks():
    program = build(HERE / "marks.c")
    least, *times = in_turns(floor([build(HERE / "marks.c", "-DFLOOR"), "floor", PAIRS]),
                             *(profiled([program, loop, PAIRS]) for loop in LOOPS))
    for (what, target), ours in zip(LOOPS.values(), times):
        yield Row(f"{what} / fenced floor", ours / least, at_most=target,
                  detail=milliseconds(floor=least, phprof=ours))


@benchmark("marks-misuse")
def misuse():
    for what, script in (("distinct names", "begin=# end"), ("begins with no end", "begin=a"),
                         ("ends with no begin", "end")):
        [seconds] = in_turns(profiled(command(f"repeat=1000000 {{ {script} }}")))
        yield Row(f"a million {what}", seconds * 1000, "ms")


@benchmark("marks-absent")
def without_the_library():
    pairs = 40 * PAIRS
    [seconds] = in_turns(plain([build(HERE / "marks.c"), "literal", pairs]))
    yield Row("a mark without the library, loop included", seconds / (2 * pairs) * 1e9, "ns",
              at_most=1, detail=milliseconds(whole=seconds))
