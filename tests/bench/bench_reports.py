"""Reading profiles: every view and export, on a real and on a huge profile, and a large merge."""
from pathlib import Path

from bench.measure import HERE, Row, benchmark, in_turns, milliseconds, plain
from harness import BUILD, HOOKS, PHPROF, build, phprof, preload, run, workload

VIEWS = ("flat", "modules", "tree", "callers", "slowest", "histogram", "threads", "processes",
         "phases")
EXPORTS = ("pprof", "callgrind", "folded", "openmetrics")
RANKS = 10_000


def large_profile(*arguments):
    run([build(HERE / "large_profile.c", "-D_GNU_SOURCE", BUILD / "tested.a", "-liberty"),
         *arguments], timeout=600)


def js_profile():
    preload(workload("js", HOOKS))
    phprof("merge", "-o", "js.phprof")
    return Path("js.phprof").resolve()


def huge_profile():
    large_profile("huge", "huge.phprof")
    return Path("huge.phprof").resolve()


@benchmark("views-js", js_profile, 100)
@benchmark("views-huge", huge_profile, 2000)
def views_and_exports(make_profile, most_ms):
    path = make_profile()
    for view in VIEWS:
        times = {form: in_turns(plain([PHPROF, "report", path, "--view", view, "--format", form,
                                       "-o", "/dev/null"]))[0] for form in ("text", "csv", "json")}
        yield Row(f"--view {view}, slowest format", max(times.values()) * 1000, "ms",
                  at_most=most_ms, detail=milliseconds(**times))
    for form in EXPORTS:
        [seconds] = in_turns(plain([PHPROF, "export", path, "--format", form, "-o", "/dev/null"]))
        yield Row(f"export --format {form}", seconds * 1000, "ms", at_most=most_ms)


def merge_ranks(model, count):
    """Seconds and peak KiB. The ranks are links to 100 files, which would else fill tmpfs."""
    folder = Path(f"ranks-{count}")
    folder.mkdir()
    large_profile("ranks", model, 100, folder)
    for rank in range(100, count):
        (folder / f"{rank}.phprof").hardlink_to(folder / f"{rank % 100}.phprof")
    figures = run(["time", "-f", "%e %M", PHPROF, "merge", folder, "-o", "/dev/null"], timeout=600)
    return map(float, figures.stderr.split())


@benchmark("merge")
def many_ranks():
    model = js_profile()
    (_, few_kb), (seconds, many_kb) = merge_ranks(model, RANKS // 10), merge_ranks(model, RANKS)
    yield Row(f"{RANKS:,} profiles of js", seconds, "s", at_most=30)
    yield Row("memory for each further rank", (many_kb - few_kb) / (RANKS * 0.9), "KiB",
              detail=f"a rank's profile is {model.stat().st_size / 1024:,.0f} KiB")
