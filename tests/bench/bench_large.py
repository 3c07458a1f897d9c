"""Real large programs, with all their functions patched: time, memory and the size of results."""
import shutil
from pathlib import Path

from bench.measure import Row, benchmark, in_turns, milliseconds, plain
from harness import PHPROF, WORKLOADS, calls, phprof, report, run

SMALL_FILE = ["-O2", "-c", WORKLOADS / "small.cpp"]
NODE = ["node", "-e", "0"]
CHROMIUM = Path("/usr/lib/chromium/chromium")
EXPORTS = ("pprof", "callgrind", "folded", "openmetrics")


def under(command, *flags):
    return [PHPROF, "run", "-q", *flags, "--", *command]


def peak_megabytes(command):
    """Of the largest process."""
    run(["time", "-o", "peak", "-f", "%M", *command])
    return int(Path("peak").read_text()) * 1024 / 1e6


def export_megabytes(form):
    phprof("export", "--format", form, "-o", "exported")
    size = Path("exported").stat().st_size
    Path("exported").unlink()
    return size / 1e6


def compiler_sizes(command, patched):
    """Leaves a profile behind."""
    bare, ours = peak_megabytes(command), peak_megabytes(patched)
    yield Row("peak memory / unprofiled", ours / bare, at_most=2,
              detail=f"unprofiled {bare:.0f} MB, phprof {ours:.0f} MB")
    saved = sum(path.stat().st_size for path in Path().rglob("*.phprof"))
    yield Row("profile size", saved / 1e6, "MB", at_most=5)
    exports = {form: export_megabytes(form) for form in EXPORTS}
    yield Row("largest default export", max(exports.values()), "MB", at_most=20,
              detail=", ".join(f"{form} {size:.1f} MB" for form, size in exports.items()))


@benchmark("large-clang", "clang++", "*@libLLVM*,*@libclang*")
@benchmark("large-gcc", "g++", "*")
def compiler(name, patterns):
    command = [shutil.which(name, path="/usr/bin:/usr/local/bin"), *SMALL_FILE]  # not ccache's
    timed, sampled, paused = (under(command, "-p", patterns, *flags)
                              for flags in ([], ["--sample"], ["--paused"]))
    yield from compiler_sizes(command, timed)
    count, probe_ns = sum(calls().values()), report()["probe_ns"]
    bare, ours, *others = in_turns(*map(plain, (command, timed, sampled, paused)))
    yield Row("time added a call / `probe_ns`", (ours - bare) * 1e9 / count / probe_ns, at_most=1.8,
              detail=f"{milliseconds(unprofiled=bare, phprof=ours)}, {count:,} calls, "
                     f"probe {probe_ns:.0f} ns")
    for flag, time, target in zip(("--sample", "--paused"), others, (2.5, 1.8)):
        yield Row(f"`{flag}` / unprofiled", time / bare, at_most=target,
                  detail=milliseconds(unprofiled=bare, phprof=time))


@benchmark("large-node")
def node():
    bare, default, stacks = in_turns(*map(plain, (NODE, under(NODE), under(NODE, "--stacks"))))
    yield Row("`node -e 0`, time added with nothing chosen", (default - bare) * 1000, "ms",
              detail=milliseconds(unprofiled=bare, phprof=default))
    yield Row("with `--stacks` / without", stacks / default, at_most=1.5,
              detail=milliseconds(without=default, phprof=stacks))


@benchmark("large-chromium")
def chromium():
    """It is stripped, and exports about 30 functions."""
    command = [CHROMIUM, "--version"]
    bare, ours = in_turns(plain(command), plain(under(command, "-p", "*")))
    yield Row("time added by `-p '*'`", (ours - bare) * 1000, "ms", at_most=300,
              detail=milliseconds(unprofiled=bare, phprof=ours))
