"""The formats' own readers read `phprof export`, and agree with `phprof report`."""
import pty
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from harness import (HOOKS, LIBRARY, PHPROF, build, phprof, preload, report, rows, run, settings,
                     started, workload)
from lives import wait_until
from reports import ESTIMATED, HOSTILE, line_of, line_with, orchard, trace_events

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
FORMATS = ["pprof", "callgrind", "folded", "trace", "openmetrics"]


def export(form, *arguments):
    phprof("export", "--format", form, "-o", form, *arguments)
    return Path(form)


def number(text):
    return int(text.replace(",", ""))


def pprof(*flags, paths=()):
    """Flat and cumulative values by name."""
    shown = run(["go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=9999", *flags,
                 export("pprof", *paths)]).stdout
    found = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", shown, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in found}


def callgrind(*flags, event="ns", paths=()):
    result = run(["callgrind_annotate", "--threshold=100", f"--show={event}", f"--sort={event}",
                  "--auto=no", *flags, export("callgrind", *paths)])
    assert not result.stderr
    found = re.findall(r"^ *([\d,]+) .*?(?:\?\?\?|\.\w+):(.*) \[[^[]*\]$", result.stdout, re.M)
    return {name: number(cost) for cost, name in found}


def flame_graph(*arguments):
    """Inclusive time by name, as the picture's frames have it."""
    result = run(["perl", FLAMEGRAPH, "--minwidth=0", "--countname=ns",
                  export("folded", "--weight", "wall", *arguments)])
    assert "Ignored" not in result.stderr
    totals = Counter()
    for name, weight in re.findall(r"<title>(.*) \(([\d,]+) ns, ", result.stdout):
        totals[name] += number(weight)
    return totals


def folded(*arguments):
    lines = export("folded", *arguments).read_text().splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def metrics(*arguments):
    path = export("openmetrics", *arguments)
    run(["promtool", "check", "metrics"], stdin=path)
    return [sample for family in text_string_to_metric_families(path.read_text())
            for sample in family.samples]


def near(ns):
    """Each context's time is rounded to a nanosecond."""
    return pytest.approx(ns, abs=20, rel=1e-4)


@pytest.fixture(name="figures")
def recorded_recursions():
    preload([build("recursions.c", HOOKS)])
    return rows()


def test_pprof(figures):
    times, counts = pprof("-unit=ns", "-sample_index=wall"), pprof("-sample_index=calls")
    for name, row in figures.items():
        assert counts[name][0] == row["calls"]
        assert times[name] == (near(row["self_ns"]), near(row["total_ns"]))


def test_callgrind(figures):
    assert callgrind() == {name: near(row["self_ns"]) for name, row in figures.items()}
    assert callgrind("--inclusive=yes") == {name: near(row["total_ns"])
                                            for name, row in figures.items()}
    callers = run(["callgrind_annotate", "--tree=caller", "--threshold=100", "callgrind"]).stdout
    assert sorted(re.findall(r"< \S+\.c:(\w+) \((\d+)x\)", callers)) == [
        ("direct", "3"), ("direct", "30"), ("even", "15"), ("even", "3"), ("main", "3"),
        ("main", "3"), ("odd", "15")]


def test_lines_of_source():
    preload([orchard()])
    figures = rows()
    listing = run(["go", "tool", "pprof", "-unit=ns", "-sample_index=wall", "-list=^rarely$",
                   export("pprof")]).stdout
    totals = {int(line): int(total)
              for total, line in re.findall(r" (\d+)ns +(\d+):", listing)}
    below_ns = figures["rarely"]["total_ns"] - figures["rarely"]["self_ns"]
    assert totals == {line_with("rarely(void)"): near(figures["rarely"]["self_ns"]),
                      line_of("rarely calls pick"): near(below_ns)}
    annotated = run(["callgrind_annotate", "--show=ns", "--threshold=100", export("callgrind")])
    [cost] = re.findall(r"rarely calls pick \*/\n *([\d,]+) .*orchard.c:pick .1x", annotated.stdout)
    assert number(cost) == near(below_ns) and not annotated.stderr


def test_flame_graph(figures):
    totals = flame_graph()
    for name in ("main", "direct", "odd", "leaf"):
        assert totals[name] == near(figures[name]["total_ns"])
    with_even = sum(weight for stack, weight in folded().items() if "even" in stack)
    assert with_even == near(figures["even"]["cpu_ns"])


def test_openmetrics(figures):
    values = {(sample.name, sample.labels.get("function"), sample.labels.get("quantile")):
              sample.value for sample in metrics()}
    assert values["phprof_complete", None, None] == 1
    for name, row in figures.items():
        assert values["phprof_calls", name, None] == row["calls"]
        assert values["phprof_call_seconds_count", name, None] == row["timed_calls"]
        for metric, quantile, ns in [("call_seconds_sum", None, row["mean_ns"] * row["calls"]),
                                     ("call_seconds", "0.5", row["p50_ns"]),
                                     ("call_seconds", "0.999", row["p999_ns"]),
                                     ("inclusive_seconds", None, row["total_ns"]),
                                     ("self_seconds", None, row["self_ns"]),
                                     ("longest_call_seconds", None, row["max_ns"])]:
            assert values[f"phprof_{metric}", name, quantile] * 1e9 == near(ns)


def test_prometheus_computes_a_recent_quantile_from_the_buckets():
    """Two scrapes, with the slow request between them."""
    phprof("run", "-q", "--interval", "20ms", "-p", "stall,request", "--", build("spike.c"), 300, 0)
    [*_, stall] = report("--view", "intervals", "-f", "stall")["intervals"]
    first, second = ({sample.labels["le"]: sample.value for sample in metrics("-f", "request", *cut)
                      if sample.name.endswith("_bucket")}
                     for cut in (["--to", f"{stall['start_ns']}ns"], []))
    row = rows()["request"]
    assert first.keys() == second.keys() and second["+Inf"] == row["calls"]
    assert all(count >= row["calls"] / 2 or float(edge) < row["p50_ns"] * 1.04 / 1e9
               for edge, count in second.items())
    series = [{"series": f'calls{{le="{edge}"}}', "values": f"{first[edge]} {second[edge]}"}
              for edge in first]
    query = "histogram_quantile(1, rate(calls[2m])) / %g" % (row["max_ns"] / 1e9)
    Path("rules.json").write_text(json.dumps({"tests": [{
        "interval": "1m", "input_series": series, "promql_expr_test": [{
            "expr": f"({query} > 0.96) < bool 2.1", "eval_time": "1m",
            "exp_samples": [{"labels": "{}", "value": 1}]}]}]}))
    run(["promtool", "test", "rules", "rules.json"])


def test_only_a_trace_and_metrics_can_be_cut():
    phprof("run", "-q", "--interval", "20ms", "--timeline", 100000, "-p", "early,stall", "--",
           build("spike.c"), 200, 100)
    [*_, stall] = report("--view", "intervals", "-f", "stall")["intervals"]
    cut = trace_events("--from", f"{stall['start_ns']}ns")
    assert sum(event["name"] == "early" for event in cut) < rows()["early"]["calls"] / 2
    assert "whole run" in phprof("export", "--format", "folded", "--to", "1s", check=False).stderr


def test_openmetrics_of_a_running_process():
    with started([build("steady.c", HOOKS)], {"LD_PRELOAD": LIBRARY}, stdin=subprocess.PIPE) as app:
        def calls_of(source):
            return sum(sample.value for sample in metrics(source) if sample.name == "phprof_calls")

        wait_until(lambda: not phprof("report", app.pid, check=False).status)
        first = calls_of(app.pid)
        wait_until(lambda: calls_of("phprof.out") > first)
        assert ("phprof_complete", 0) in [(sample.name, sample.value) for sample in metrics()]


def test_estimates_are_marked():
    sampled = {name for name, row in rows(ESTIMATED).items() if row["estimated"]}
    assert sampled
    for names in (pprof("-unit=ns", paths=[ESTIMATED]), callgrind(paths=[ESTIMATED]),
                  flame_graph(ESTIMATED)):
        assert {f"{name} [estimated]" for name in sampled} <= set(names)
    assert sampled <= {sample.labels["function"] for sample in metrics(ESTIMATED)
                       if sample.name == "phprof_estimated"}
    assert all(event["args"]["sampled"] for event in trace_events(ESTIMATED)
               if event["name"] in sampled)
    assert "estimated" in export("trace", ESTIMATED).read_text()


def test_running_and_waiting_are_apart():
    phprof("run", "-q", "--", build("serving.c", HOOKS))
    figures = rows()
    for name, part, weight, event in [("burn", "self_cpu", "cpu", "cpu_ns"),
                                      ("doze", "blocked", "blocked", "blocked_ns")]:
        ns = near(figures[name][f"{part}_ns"])
        stacks = folded("--weight", weight)
        assert sum(stacks[stack] for stack in stacks if stack.endswith(name)) == ns
        assert pprof("-unit=ns", f"-sample_index={weight}")[name][0] == ns
        assert callgrind(event=event)[name] == ns
        assert [sample.value * 1e9 for sample in metrics("-f", name)
                if sample.name == f"phprof_{part}_seconds"] == [ns]
    assert folded() == folded("--weight", "cpu")
    assert pprof("-unit=ns") == pprof("-unit=ns", "-sample_index=cpu")


def test_calls_that_were_only_counted_are_exported():
    preload([*workload("calls", HOOKS), "leaf", 3_000_000], settings(sample=1))
    assert rows()["leaf"]["total_ns"] is None
    assert pprof("-sample_index=calls")["leaf"][0] == 3_000_000
    assert "\ncalls=3000000 " in export("callgrind").read_text()
    assert {sample.name: sample.value for sample in metrics("-f", "leaf")
            if "function" in sample.labels} == {"phprof_calls": 3_000_000}


def test_folded_stacks_hold_the_time_outside_timed_calls():
    phprof("run", "-q", "-s", "usleep", "--", build("serving.c"))
    stacks, whole = folded(), report()
    assert max(stacks, key=stacks.get) == "(outside timed calls)"
    assert sum(stacks.values()) == near(whole["cpu_ns"])


def test_a_large_program_agrees():
    preload(workload("js", HOOKS), settings(clock="tsc-unordered"))
    figures = {name: row for name, row in rows().items() if row["self_ns"] > 1e6}
    assert len(figures) > 20
    leaves = Counter()
    for stack, weight in folded("--weight", "wall", "--unabridged").items():
        leaves[stack.split(";")[-1]] += weight
    times = pprof("-unit=ns", "-sample_index=wall")
    own, inclusive = callgrind(), callgrind("--inclusive=yes")
    for name, row in figures.items():
        assert [times[name][0], own[name], leaves[name]] == [near(row["self_ns"])] * 3
        assert [times[name][1], inclusive[name]] == [near(row["total_ns"])] * 2


def test_namesakes_stay_apart():
    preload([orchard()], settings(timeline=10000))
    counts = pprof("-sample_index=calls")
    helpers = {name for name in counts if name.startswith("helper")}
    assert sorted(counts[name][0] for name in helpers) == [1, 2]
    traced = {event["name"] for event in trace_events()}
    assert helpers <= set(callgrind()) & set(flame_graph()) & traced
    assert sorted(sample.value for sample in metrics("-f", "helper")
                  if sample.name == "phprof_calls") == [1, 2]


def test_function_keeps_the_stacks_through_it(figures):
    stacks = folded("-f", "direct")
    assert set(stacks) == {"main;direct", "main;direct;leaf"}
    assert sum(stacks.values()) == near(figures["direct"]["cpu_ns"])


def test_trace_nests_and_agrees():
    preload([orchard()], settings(timeline=10000))
    events = trace_events()
    assert {"orchard", "picker"} <= {event["args"]["name"] for event in events
                                     if event["ph"] == "M"}
    assert len({event["tid"] for event in events}) == 2
    picks = [event["dur"] * 1000 for event in events if event["name"] == "pick"]
    assert (len(picks), sum(picks)) == (1000, near(rows()["pick"]["total_ns"]))


def test_hostile_names_stay_text():
    names = [*HOSTILE, "a:b", "worker 2", "(1) x", " ", "back\\slash"]
    preload([build("named_marks.c"), *names], settings(timeline=1000))
    for form in FORMATS[1:]:
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", export(form).read_text())
    regions = set(pprof("-unit=ns"))
    assert len(regions - {"inner"}) == len(names)
    assert set(callgrind("--inclusive=yes")) == regions | {"(untimed code)"}
    assert len({stack.split(";")[0] for stack in folded()}) == len(names)
    assert len(flame_graph().keys() - {"all"}) == len(regions)
    for found in ({sample.labels.get("function") for sample in metrics()},
                  {event["name"] for event in trace_events()}, regions):
        assert {"</script>", "=1+1", "a;b", 'x,"y"', "back\\slash", "two\\x0alines"} <= found


@pytest.mark.parametrize("arguments, message", [
    ([], "--format is missing"),
    (["--format", "svg"], "'svg' is not pprof"),
    (["--format", "trace"], "--timeline"),
    (["--format", "folded", "absent"], "absent"),
    (["--format", "pprof", "--weight", "wall"], "only for folded"),
    (["--format", "folded", "--weight", "cpu", ESTIMATED], "running from waiting"),
])
def test_a_refusal_keeps_the_old_file(figures, arguments, message):
    Path("old").write_text("kept")
    result = phprof("export", "-o", "old", *arguments, check=False)
    assert result.status == 2 and message in result.stderr
    assert Path("old").read_text() == "kept"


@pytest.mark.parametrize("output", [[], ["-o", "-"]])
def test_a_binary_format_is_not_written_to_a_terminal(output):
    screen, terminal = pty.openpty()
    with (open(screen), open(terminal, "w") as stdout,
          started([PHPROF, "export", "--format", "pprof", *output], stdout=stdout,
                  stderr=subprocess.PIPE) as child):
        assert b"binary format" in child.communicate()[1] and child.returncode == 2
