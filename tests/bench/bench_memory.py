"""Memory and profile size follow the number of functions, not the number of calls."""
from bench.measure import Row, benchmark
from harness import HOOKS, footprint, preload, report, workload

SAME = 1.1  # More calls reach a few more histogram buckets.


@benchmark("memory")
def ten_times_the_calls():
    leaf = [*workload("calls", HOOKS), "leaf"]
    few, many = footprint([*leaf, 2_000_000], "few"), footprint([*leaf, 20_000_000], "many")
    for what, small, large in zip(("peak memory", "profile size"), few, many):
        yield Row(f"{what}, 20 million calls / 2 million", large / small, at_most=SAME,
                  detail=f"{small:,} and {large:,} bytes")


@benchmark("tables")
def json_tables():
    preload(workload("json", HOOKS))
    [process] = report("--view", "processes")["processes"]
    yield Row("json's tables", process["table_bytes"] / 2**20, "MiB", at_most=16)
