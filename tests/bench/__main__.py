"""Measures phprof against its targets and prints a Markdown table."""
import argparse
import fnmatch
import importlib
import os
import platform
import re
import tempfile
from pathlib import Path

import harness
from bench import measure

WIDTHS = (16, 48, 10, 10, 6, 0)


def print_cells(*cells):
    print("| " + " | ".join(map(str.ljust, cells, WIDTHS)) + " |", flush=True)


def print_heading():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gcc = harness.run(["gcc", "-dumpfullversion"]).stdout.strip()
    uftrace = harness.run(["uftrace", "--version"]).stdout.split("(")[0].strip()
    print(f"{cpu[1] if cpu else platform.machine()}, {os.cpu_count()} cores; gcc {gcc}, "
          f"{' '.join(platform.libc_ver())}, {uftrace}. "
          f"Whole-process times, best of {measure.rounds}, taken in turns.\n")
    print_cells("Benchmark", "Figure", "Measured", "Target", "Met", "From")
    print_cells(*("-" * max(width, 4) for width in WIDTHS))


def print_row(name, row):
    def amount(number):
        return f"{number}{'' if row.unit == '×' else ' '}{row.unit}"

    target = (f"≤ {amount(row.at_most)}" if row.at_most is not None else
              f"≥ {amount(row.at_least)}" if row.at_least is not None else "")
    verdict = {True: "yes", False: "**no**", None: ""}[row.met]
    value = amount(f"{row.value:.{2 if row.value < 100 else 0}f}")
    print_cells(name, row.what, value, target, verdict, row.detail)


def choose(parser, patterns):
    for pattern in patterns:
        if not fnmatch.filter(measure.BENCHMARKS, pattern):
            parser.error(f"no benchmark matches {pattern}")
    return [name for name in measure.BENCHMARKS
            if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]


def main():
    for path in sorted(measure.HERE.glob("bench_*.py")):
        importlib.import_module(f"bench.{path.stem}")
    parser = argparse.ArgumentParser(prog="bench", description=__doc__,
                                     epilog="Benchmarks: " + " ".join(measure.BENCHMARKS))
    parser.add_argument("--rounds", type=int, default=measure.rounds)
    parser.add_argument("names", nargs="*", default=["*"], metavar="GLOB")
    arguments = parser.parse_args()
    names, measure.rounds = choose(parser, arguments.names), arguments.rounds
    print_heading()
    verdicts = []
    for name in names:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            os.chdir(folder)
            for row in measure.BENCHMARKS[name]():
                print_row(name, row)
                verdicts.append(row.met)
            os.chdir(harness.ROOT)
    met = verdicts.count(True)
    print(f"\n{met} of {met + verdicts.count(False)} targets met.")


main()
