"""`phprof diff` on real runs. Its error rates are in test_diff_noise.c and in `make bench`."""
import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

import skips
from harness import HOOKS, PROGRAMS, ROOT, build, phprof, rows
from reports import HOSTILE, orchard

CPU = ["--clock", "cpu"]


def record(folder, *command, repeat=3, flags=()):
    phprof("run", "-q", "--repeat", repeat, "-o", folder, *flags, "--", *command)


def stages(functions=2, percent=100):
    return [build("stages.c", HOOKS), functions, 200, 3000, percent]


def diff(*arguments):
    return phprof("diff", *arguments, check=False)


def changes(*arguments):
    shown = json.loads(diff("--format", "json", *arguments).stdout)
    return {row["name"]: row for row in shown["functions"]}


def test_people_are_spared_a_huge_noise():
    for microseconds in (1, 1000, 30000):
        record("runs", build("values.c"), "naps", microseconds, repeat=1, flags=["-p", "nap"])
    noise = changes("runs", "runs")["nap"]["noise_percent"]
    assert noise is None or noise > 100
    assert re.search(r"\nnap .* >100.0% ", diff("runs", "runs").stdout)


def test_a_slowdown_fails_the_gate_in_every_format():
    record("base", *stages(), repeat=5)
    record("new", *stages(percent=800), repeat=5)
    for form in ("text", "csv", "json", "markdown"):
        result = diff("base", "new", "--fail-over", "5%", "--format", form)
        assert result.status == 1
        assert re.search(r"Gate at 5% failed: .*stage_00 \+", result.stdout + result.stderr)
    assert changes("base", "new")["stage_00"]["verdict"] == "slower"
    assert changes("new", "base")["stage_00"]["verdict"] == "faster"
    assert diff("base", "new").status == 0
    assert diff("base", "new", "--fail-over", "100000%").status == 0
    assert diff("base", "new", "--fail-over", "200%", "-f", "stage_01").status == 0


def test_a_folder_against_itself_passes():
    record("runs", *stages())
    result = diff("runs", "runs", "--fail-over", "0%")
    assert result.status == 0
    assert "runs (3 runs)" in result.stdout and "Gate at 0% passed" in result.stdout
    for row in changes("runs", "runs").values():
        assert row["slowdown_percent"] == 0
        assert row["verdict"] == ("same" if row["noise_percent"] <= 5 else "inconclusive")
    assert changes("runs", "runs", "--fail-over", "1000000000%")["main"]["verdict"] == "same"


@pytest.mark.parametrize("waiting", ["sleep", "lock"])
@skips.needs_zydis
def test_a_new_wait_is_a_slowdown(waiting):
    record("base", build("chores.c"), 1000, 100, repeat=6)
    record("new", build("chores.c"), 1000, 100, waiting, repeat=6)
    found = changes("base", "new", "--fail-over", "5%")["hash_numbers"]
    assert (found["verdict"], found["cause"], found["fails_gate"]) == ("slower", "blocked", True)
    assert found["new_total_blocked_ns"] > 100 * found["base_total_blocked_ns"]


def test_older_profiles_are_compared_by_wall_time():
    old = ROOT / "tests/released"
    result = diff(old / "version1.phprof", old / "version2.phprof")
    assert result.status == 0 and "wall time is compared" in result.stdout


def test_no_paths_are_the_last_two_runs():
    for functions in (1, 2, 3):
        record("phprof.out", *stages(functions), repeat=1)
    before, after = sorted(Path("phprof.out").glob("*/"))[1:]
    found = changes()
    assert [name for name, row in found.items() if row["verdict"] == "new"] == ["stage_02"]
    assert changes(after, before)["stage_02"]["verdict"] == "vanished"
    for side, run in (("base", before), ("new", after)):
        for figure in ("calls", "mean_ns", "total_ns", "p99_ns", "cpu_ns", "self_cpu_ns",
                       "blocked_ns", "preempted_ns", "cpu_percent"):
            assert found["stage_01"][f"{side}_{figure}"] == rows(run)["stage_01"][figure]


def test_one_run_a_side_says_so_and_fails_closed():
    record("base", *stages(), repeat=1)
    record("new", *stages(percent=5000), repeat=1)
    for form in ("text", "csv", "json", "markdown"):
        result = diff("base", "new", "--fail-over", "5%", "--format", form)
        assert result.status == 1
        assert "One run a side is too little" in result.stdout + result.stderr
        assert "This may be noise" in result.stdout + result.stderr


def test_functions_match_across_a_rebuild():
    relinked = build("orchard_other.c", PROGRAMS / "orchard.c", HOOKS, "-D_GNU_SOURCE", "-O0")
    record("base", orchard(), repeat=1)
    record("new", relinked, repeat=1)
    table = list(csv.DictReader(io.StringIO(diff("base", "new", "--format", "csv").stdout)))
    assert all(row["base_calls"] == row["new_calls"] for row in table)
    assert {(row["caller"], row["new_calls"]) for row in table if row["name"] == "helper"} == {
        ("often", "1"), ("other_file", "2")}


def test_hostile_names_stay_text():
    record("=\x1b[1m", build("named_marks.c"), *HOSTILE, "a|b", repeat=2)
    shown = {form: diff("=\x1b[1m", "--top", 0, "--fail-over", "0%", "--format", form)
             for form in ("text", "csv", "json", "markdown")}
    for result in shown.values():
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff]", result.stdout + result.stderr)
    assert "</script>" not in shown["markdown"].stdout + shown["json"].stdout
    assert "| a\\|b |" in shown["markdown"].stdout and "\n'=1+1," in shown["csv"].stdout
    assert {"</script>", "two\nlines"} <= set(changes("=\x1b[1m"))


@skips.needs_zydis
def test_a_hot_function_keeps_its_calls():
    record("phprof.out", build("chores.c"), 100_000, 1, repeat=2)
    found, reported = changes(), rows()
    assert found["compare"]["base_calls"] == found["compare"]["new_calls"] > 100_000
    assert found["compare"]["new_cpu_ns"] == reported["compare"]["cpu_ns"]
    marked = {name for name, row in found.items() if row["estimated"]}
    assert marked >= {name for name, row in reported.items() if row["estimated"]}
    assert set(re.findall(r"^(\w+) .*~", diff("--top", 0).stdout, re.M)) >= marked & {"compare"}


def test_a_stripped_rebuild_is_judged():
    record("base", build("chores.c", "-s"), 20_000, 100, repeat=5)
    record("new", build("chores.c", "-s", "-O1"), 20_000, 3000, repeat=5)
    shown = json.loads(diff("base", "new", "--fail-over", "5%", "--format", "json").stdout)
    assert shown["gate_failed"] and shown["whole"][0]["cause"] == "running"
    assert not [row for row in shown["functions"] if row["name"].startswith("chores+0x")]


@pytest.mark.parametrize("arguments, message", [
    (["one"], "nothing to compare"),
    (["one", "absent"], "absent"),
    (["one", "one", "one"], "two paths"),
    (["one", "cpu"], "CPU time cannot be compared"),
    (["one", "one", "--fail-over", "lots"], "'lots' is not a percentage"),
    (["one", "one", "--fail-over", "0.05"], "as 0.05% or as 5%"),
    (["cpu", "other", "--fail-over", "100000000%"], "no timed function in common"),
])
def test_refusals(arguments, message):
    record("one", *stages(), repeat=1)
    record("cpu", *stages(), repeat=1, flags=CPU)
    record("other", shutil.which("ls"), repeat=1, flags=CPU)
    result = diff(*arguments)
    assert result.status == 2 and message in result.stderr
