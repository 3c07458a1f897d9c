"""Large numbers of threads, frames, functions, processes and calls, under the default cap."""
import pytest

from harness import HOOKS, build, calls, footprint, preload, report, settings, workload


@pytest.mark.parametrize("source", ["hooks", "patch"])
@pytest.mark.parametrize("shape, count", [("short", 100_000), ("live", 256), ("deep", 100_000),
                                          ("forks", 1000)])
def test_every_call_is_counted(shape, count, source):
    if source == "hooks":
        preload([build("scale.c", HOOKS), shape, count], timeout=300)
    else:
        preload([build("scale.c"), shape, count], settings(patch="scale_step*"), timeout=300)
    profile = report()
    [step] = [row for row in profile["functions"] if row["name"].startswith("scale_step")]
    assert (step["calls"], step["timed_calls"], profile["complete"]) == (count, count, True)


def test_100000_distinct_functions():
    preload([build("distinct_functions.c", "-O0", "-g0", HOOKS, "-DALL=X100000")])
    assert calls() == {"main": 1} | {f"distinct_{n}": 2 for n in range(100_000, 200_000)}


def test_memory_and_profile_size_do_not_follow_calls():
    leaf = [*workload("calls", HOOKS), "leaf"]
    memory, size = footprint([*leaf, 500_000], "few")
    more_memory, more_size = footprint([*leaf, 5_000_000], "many")
    assert calls("many")["leaf"] == 5_000_000
    # One byte for each further call would be 4.5 MB. Slow outliers fill a few more buckets.
    assert more_memory - memory < 1_000_000
    assert more_size - size < 4096
