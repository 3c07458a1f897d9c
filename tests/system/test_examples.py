"""The manual's five examples of marks."""
import csv
import re

import pytest

from harness import ROOT, build, calls, preload, run

EXAMPLES = ROOT / "tests/examples"
REFERENCE = (ROOT / "docs/reference.md").read_text()


def built(name):
    return [build(EXAMPLES / name, "-Wall", "-Wextra", "-Wpedantic", "-Werror")]


def output(name):
    return preload(built(name)).stdout.splitlines()


def figures(line):
    """The numbers of a line from phprof_print_one, by their labels."""
    return {label: float(number.replace(",", ""))
            for label, number in re.findall(r"; (\w+) ([\d,.]+)", line)}


@pytest.mark.parametrize("source", sorted(EXAMPLES.iterdir()), ids=lambda source: source.name)
def test_the_manual_links_to_it_and_it_runs_without_the_library(source):
    assert f"(../tests/examples/{source.name})" in REFERENCE
    assert run(built(source.name)).stdout == ""


def test_the_manual_shows_one_whole():
    assert (EXAMPLES / "passes.c").read_text() in REFERENCE


def test_pass_timers():
    heading, *lines = output("passes.c")
    table = {cells[-1]: cells for cells in (re.sub("[^ -~]|#", "", line).split() for line in lines)}
    assert "Total (s)" in heading
    assert {name: int(cells[1]) for name, cells in table.items()} == {
        "parse": 1, "optimize": 10, "emit": 10}
    seconds = {name: float(cells[2]) for name, cells in table.items()}
    assert seconds["optimize"] >= 0.010
    for name, cells in table.items():
        assert float(cells[0].rstrip("%")) == pytest.approx(
            100 * seconds[name] / sum(seconds.values()), abs=0.1)


def test_state_machine():
    lines = output("states.c")
    assert [line.split(";")[0] for line in lines] == [
        "decode: 20 calls", "allocate: 20 calls", "encode: 20 calls"]
    for least, line in zip((100, 200, 300), lines):
        us = figures(line)
        assert line.endswith(" us") and least <= us["min"] <= us["mean"] <= us["max"]
        assert us["total"] == pytest.approx(20 * us["mean"], abs=0.02)


def test_counters():
    mean, line, *table = output("counters.c")
    [row] = csv.DictReader(table)
    assert line.startswith("relax: 4,000 calls") and row["calls"] == "4000"
    assert float(mean.split()[0]) == pytest.approx(float(row["mean_cycles"]), rel=0.01)
    for label, cycles in figures(line).items():
        assert cycles == pytest.approx(float(row[f"{label}_cycles"]), rel=0.01, abs=1)
    assert len(figures(line)) == 5


def test_splits():
    *events, cpu = (line.split() for line in output("splits.cpp"))
    assert [" ".join(event[:2]) for event in events] == [
        "start collect", "start wait", "end wait", "start mark", "start roots", "end roots",
        "end mark", "end collect"]
    total, exclusive = ({event[1]: float(event[at]) for event in events} for at in (3, 6))
    assert sum(exclusive.values()) == pytest.approx(total["collect"], abs=0.005)
    assert total["wait"] >= 20 and 0 < float(cpu[2]) < 5


def test_inference():
    *table, peak = output("inference.c")
    phases = {row["name"]: row for row in csv.DictReader(table)}
    assert [(name, row["calls"]) for name, row in phases.items()] == [
        ("load", "1"), ("prepare", "1"), ("warmup", "1"), ("execute", "10")]
    times = [float(phases["execute"][f"{figure}_ms"])
             for figure in ("min", "geomean", "mean", "max")]
    assert times == sorted(times) and times[0] >= 2
    assert int(phases["prepare"]["peak_rss_kb"]) - int(phases["prepare"]["rss_kb"]) > 15 << 10
    assert int(phases["load"]["pss_kb"]) > 32 << 10
    assert 47 << 10 < int(peak.split()[3]) < 52 << 10
    assert calls("--phase", "execute")["infer"] == 10
