"""Running time decides the shares and the order of every view, and waits stand beside it."""
import re

import pytest

import skips
from harness import HOOKS, build, phprof, preload, report, rows, settings, workload
from reports import ESTIMATED, text, view

MS = 1e6


@pytest.fixture(name="whole")
def served():
    preload([build("serving.c", HOOKS)])
    return report()


def test_idle_threads_do_not_top_the_flat_view(whole):
    first = whole["functions"][0]
    assert first["name"] == "burn" and first["cpu_percent"] > 90 and first["percent"] < 75
    in_rows = sum(row["self_cpu_ns"] for row in whole["functions"])
    assert in_rows + whole["outside_cpu_ns"] == pytest.approx(whole["cpu_ns"])
    assert view("flat", "--sort", "blocked")[0]["name"] == "doze"
    shown = text(COLUMNS=80)
    assert re.search(r"Wall .*, CPU .*, preempted ", shown)
    share = re.search(r"Function\n *([\d.]+)% .* burn\n", shown)[1]
    assert float(share) == pytest.approx(first["cpu_percent"], abs=0.06)
    assert re.search(r"Longest waits\n.* 3 .* doze\n", shown)


def test_tree_and_callers(whole):
    nodes = view("tree")
    assert [node["name"] for node in nodes[:3]] == ["main", "handle", "burn"]
    assert nodes[0]["cpu_ns"] == pytest.approx(rows()["main"]["cpu_ns"], rel=1e-3)
    assert [node["name"] for node in view("tree", "--sort", "blocked", "--top", 2)] == [
        "idle", "doze"]
    callers = view("callers", "-f", "burn")
    assert [row["caller"] for row in callers] == ["handle", "tidy"]
    assert [row["cpu_percent"] for row in callers] == pytest.approx([75, 25], abs=8)
    assert "by wall time" in text("-v", "callers", "-f", "doze")


def test_threads_and_processes(whole):
    busy, *idle = view("threads")
    assert busy["cpu_percent"] > 90 and busy["functions"][0]["name"] == "burn"
    assert len(idle) == 3
    assert all(thread["blocked_ns"] > 150 * MS > 10 * thread["cpu_ns"] for thread in idle)
    [process] = view("processes")
    assert process["cpu_ns"] == pytest.approx(whole["cpu_ns"], rel=0.01)
    assert process["busiest_function"] == "burn"


def test_modules():
    phprof("run", "-q", "-p", "burn", "-s", "usleep", "--", build("serving.c"))
    functions, (own, libc) = rows(), view("modules")
    assert (own["name"], own["cpu_percent"]) == ("serving", functions["burn"]["cpu_percent"])
    assert (libc["name"], libc["blocked_ns"]) == ("libc.so.6", functions["usleep"]["blocked_ns"])
    assert own["kernel_ns"] is None
    assert view("modules", "--sort", "blocked")[0] == libc


@pytest.mark.parametrize("name", ["flat", "modules", "tree", "threads"])
def test_time_outside_timed_calls_has_the_first_row(name):
    phprof("run", "-q", "-s", "usleep", "--", build("serving.c"))
    assert re.search(r"Share .*\n *(9\d|100)\.\d% .*\(outside timed calls\)\n", text("-v", name))
    assert "outside timed" not in text("-v", name, "--format", "csv")


def test_a_counted_function_has_no_figure_of_only_some_calls():
    preload([*workload("calls", HOOKS), "leaf", 3_000_000], settings(sample=1))
    [leaf] = [row for row in view("threads")[0]["functions"] if row["name"] == "leaf"]
    assert (leaf["calls"], leaf["total_ns"], leaf["self_cpu_ns"]) == (3_000_000, None, None)
    assert {(row["calls"], row["total_ns"]) for row in view("callers", "-f", "leaf")} == {
        (None, None)}
    for name in ("histogram", "slowest"):
        assert view(name, "-f", "leaf") == [] and "Left out: 1 function" in text("-v", name)


@pytest.mark.skipif(skips.perf_events_are_refused(), reason="needs perf events")
def test_samples_give_paths_and_callers_without_counts():
    phprof("run", "-q", "--sample", "-s", "usleep", "--", build("serving.c"))
    whole = report()
    first = whole["functions"][0]
    assert whole["sampler"] and (first["name"], first["kind"]) == ("burn", "sampled")
    assert [(row["caller"], row["calls"]) for row in view("callers", "-f", "burn")] == [
        ("handle", None), ("tidy", None)]
    assert {node["calls"] for node in view("tree") if node["name"] == "burn"} == {None}
    own = view("modules")[0]
    assert own["name"] == "serving" and own["kernel_ns"] is not None
    assert "main;handle;burn " in phprof("export", "--format", "folded").stdout


def test_an_old_profile_has_wall_time_only():
    assert "Shares are of wall time" in text(ESTIMATED)
    assert report(ESTIMATED)["cpu_ns"] is None
    for name in ("flat", "modules", "tree", "threads", "processes"):
        assert {(row["cpu_percent"], row["blocked_ns"]) for row in view(name, ESTIMATED)} == {
            (None, None)}
