"""Each source, option and command, on a small input and on one ten times as large."""
import json
from pathlib import Path

from bench.bench_reports import EXPORTS, VIEWS
from bench.bench_scale import LINEAR
from bench.measure import Row, benchmark, in_turns, milliseconds, plain
from harness import PHPROF, phprof, report

ALL_OF_JQ = ["-p", "*@libjq"]
WAYS_TO_RUN = [[], ["-s", "*"], ALL_OF_JQ,
               *([*ALL_OF_JQ, *option] for option in (
                   ["--sample"], ["--paused"], ["--stacks"], ["--timeline", "100000"],
                   ["-x", "jv_*"], ["--max-memory", "256K"], ["--clock", "tsc-unordered"],
                   ["--clock", "monotonic"]))]
WAYS_TO_READ = [*(["report", "--view", view, "--format", "json", "RUN"] for view in VIEWS),
                *(["export", "--format", form, "RUN"] for form in EXPORTS),
                ["html", "RUN"], ["merge", "RUN"], ["diff", "RUN", "RUN"]]


def jq(orders):
    path = Path(f"{orders}.json").resolve()
    path.write_text(json.dumps([{"shop": f"s{n % 97}", "total": n * 7 % 1000}
                                for n in range(orders)]))
    return ["jq", "group_by(.shop) | map({shop: .[0].shop, sum: map(.total) | add})", path]


@benchmark("growth-run")
def sources_and_options():
    small, large = jq(3000), jq(30_000)
    for flags in WAYS_TO_RUN:
        few, many, bare = in_turns(*(plain([PHPROF, "run", *flags, "--", *command])
                                     for command in (small, large)), plain(large))
        yield Row(f"jq, `run {' '.join(flags)}`: ten times the input", many / few, at_most=LINEAR,
                  detail=milliseconds(small=few, large=many, unprofiled=bare))


def profile_of(name, *command):
    """Its folder, and its number of functions."""
    phprof("run", "-q", "-o", name, "-p", "*", "-s", "*", "--", *command)
    return Path(name).resolve(), len(report(name)["functions"])


@benchmark("growth-read")
def commands():
    small, few_rows = profile_of("small", "/usr/bin/python3", "-c", "import argparse, decimal")
    large, many_rows = profile_of("large", "node", "-e", "0")
    for words in WAYS_TO_READ:
        few, many = in_turns(*(plain([PHPROF, *(run if word == "RUN" else word for word in words),
                                      "-o", "out"]) for run in (small, large)))
        yield Row(f"`{' '.join(word for word in words if word != 'RUN')}`: time for each function, "
                  f"node's {many_rows:,} / python's {few_rows:,}",
                  many / many_rows / (few / few_rows), at_most=LINEAR / 10,
                  detail=milliseconds(python=few, node=many))
