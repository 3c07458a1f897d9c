"""Memory and profile size follow the number of functions, not the number of calls."""
from bench.measure import Row, benchmark
from harness import HOOKS, footprint, preload, report, workload


@benchmark("memory")
def ten_times_the_calls():
    leaf = [*workload("calls", HOOKS), "leaf"]
    memory, size = footprint([*leaf, 2_000_000], "few")
    more_memory, more_size = footprint([*leaf, 20_000_000], "many")
    yield Row("peak memory, 20 million calls / 2 million", more_memory / memory, at_most=1.1,
              detail=f"{memory:,} and {more_memory:,} bytes")
    yield Row("profile size, 20 million calls / 2 million", more_size / size, at_most=1.1,
              detail=f"{size:,} and {more_size:,} bytes")


@benchmark("tables")
def json_tables():
    preload(workload("json", HOOKS))
    [process] = report("--view", "processes")["processes"]
    yield Row("json's tables", process["table_bytes"] / 2**20, "MiB", at_most=16)
