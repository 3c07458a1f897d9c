"""Time grows linearly with threads, depth, processes and functions."""
from bench.measure import Job, Row, benchmark, in_turns, milliseconds
from harness import HOOKS, PHPROF, build

LINEAR = 15  # Ten times the work, and half as much again for caches that it no longer fits.


def growth(what, small, large):
    few, many = in_turns(*(Job([[PHPROF, "run", "--", *command]]) for command in (small, large)))
    return Row(f"{what} / a tenth as many", many / few, at_most=LINEAR,
               detail=milliseconds(tenth=few, all=many))


@benchmark("scale-forks", "forks", 1000, "forked children")
@benchmark("scale-deep", "deep", 100_000, "nested calls")
@benchmark("scale-live", "live", 256, "live threads")
@benchmark("scale-short", "short", 100_000, "short threads")
def scale(shape, count, things):
    command = [build("scale.c", HOOKS), shape]
    yield growth(f"{count:,} {things}", [*command, count // 10], [*command, count])


@benchmark("scale-functions")
def functions():
    yield growth("100,000 functions", *([build("distinct_functions.c", "-O0", "-g0", HOOKS, size)]
                                        for size in ("-DALL=X10000", "-DALL=X100000")))
