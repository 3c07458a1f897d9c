"""--by, phprof_label and errors: figures for each value."""
import csv
import io
import json
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import machine
import skips
from harness import (LIBRARY, build, footprint, phprof, preload, report, rows, run, settings,
                     started)
from lives import wait_until


def values(*arguments):
    """The rows by function and key, and then by value."""
    found = {}
    for row in report("--view", "values", *arguments)["values"]:
        found.setdefault((row["name"], row["key"]), {})[row["value"]] = row
    return found


def counts(*arguments):
    return {group: {value: row["calls"] for value, row in by_value.items()}
            for group, by_value in values(*arguments).items()}


def record(by, *arguments, **options):
    return preload([build("values.c"), *arguments], settings(by=by), **options)


def located(by, program):
    """Records with keys that the native command has located, as it can for any machine's files."""
    if not machine.CROSS_BUILD:
        return phprof("run", "--by", by, "--", program)
    by = re.sub(r"(=|$)", f"@{program}" + r"\1", by, count=1)
    variable = phprof("run", "-q", "-o", "unused", "--by", by, "printenv", "PHPROF_BY").stdout
    return preload([program], settings(by=variable.strip()))


@pytest.mark.emulated
@skips.needs_zydis
def test_arguments_and_results_of_patches_and_symbols():
    record("take=arg1/int,take=result/int,pass_on=result/int,descend=arg1/long,"
           "leave=result/int,leave=arg1/int,pvalloc,pvalloc=result/long", "numbers")
    found, flat = counts(), rows()
    assert found["take", "arg1"] == {"-1": 1000, "0": 1000, "1": 1000, "7": 500}
    assert found["take", "result"] == {"-2": 1000, "-1": 1000, "0": 1500}
    assert found["pass_on", "result"] == {"0": 500}
    assert found["descend", "arg1"] == {str(depth): 1 for depth in range(10)}
    assert found["leave", "arg1"] == {"0": 6, "1": 4}
    assert found["leave", "result"] == {"1": 6, "(unknown)": 4}
    assert found["pvalloc", "arg1"] == {"0": 1, "1": 1, "256 to 511": 44} | {
        f"{1 << bit} to {(2 << bit) - 1}": 1 << bit for bit in range(1, 8)}
    assert (flat["take"]["kind"], flat["pvalloc"]["kind"]) == ("patch", "symbol")
    taken = values()["take", "arg1"].values()
    assert sum(row["total_ns"] for row in taken) == pytest.approx(flat["take"]["total_ns"], abs=9)
    assert max(row["max_ns"] for row in taken) == flat["take"]["max_ns"]
    assert min(row["min_ns"] for row in taken) == flat["take"]["min_ns"]
    assert values()["descend", "arg1"]["9"]["total_ns"] == flat["descend"]["total_ns"]


@skips.needs_zydis
def test_one_argument_can_be_read_in_two_ways_and_a_chosen_function_is_never_only_counted():
    phprof("run", "--sample", "--by", "tak?=arg1/size", "--by", "take=arg1/int", "--",
           build("values.c"), "endless", 300000)
    assert set(counts()) == {("take", "arg1"), ("take", "arg1/int")}
    assert rows()["take"]["timed_calls"] == 303000


@pytest.mark.emulated
@skips.needs_zydis
def test_any_pointer_is_a_value_and_errno_stays():
    record("look=arg1/text", "texts")
    assert counts()["look", "arg1"] == {
        "first": 1, "second": 2, "": 1, "(null)": 1, "(unreadable)": 3, "last": 1, "xxxx...": 1,
        "=1+1\n\x1b[2J</script><b>\"\\xff": 1, "é" * 127 + "...": 1}


@skips.needs_zydis
def test_text_stays_text():
    summary = record("look=arg1/text", "texts").stderr
    shown = phprof("report", "--view", "values").stdout
    assert "[2J</script>" in shown and "\x1b" not in shown + summary
    assert "\x1b" not in phprof("report", "--view", "slowest").stdout
    sheet = csv.DictReader(io.StringIO(phprof("report", "-v", "values", "--format", "csv").stdout))
    assert not [row for row in sheet if row["value"].startswith("=")]


@skips.needs_zydis
def test_text_is_not_read_unless_it_is_asked_for():
    phprof("run", "--by", "look", "--", build("values.c"), "texts")
    assert "second" not in counts()["look", "text"]


@pytest.mark.emulated
def test_failures_by_errno():
    record("open=errno,close", "failures")
    assert counts() == {("open", "errno"): {"ok": 600, "ENOENT": 300, "ENOTDIR": 100},
                        ("close", "errno"): {"ok": 600, "EBADF": 400}}
    assert values()["open", "errno"]["ENOENT"]["errors"] == 300


@pytest.mark.emulated
@pytest.mark.parametrize("chosen", [{}, {"symbols": "open,close,getppid"},
                                    {"patch": "open,close,getppid"}])
def test_errors_are_counted_by_default(chosen):
    preload([build("values.c", "-DPHPROF_DISABLE"), "failures"], settings(**chosen))
    assert [rows()[name]["errors"] for name in ("open", "close", "getppid")] == [400, 400, None]


def test_the_contended_lock_has_its_name_its_wait_and_its_caller():
    summary = phprof("run", "--by", "pthread_mutex_lock", "--", build("values.c"), "locks").stderr
    locks = values()["pthread_mutex_lock", "arg1"]
    contended = locks["cache+0x8"]
    assert (contended["calls"], locks["quiet_lock"]["calls"]) == (5, 100)
    assert contended["blocked_ns"] > 1e8 > locks["quiet_lock"]["blocked_ns"]
    assert [(one["caller"], one["calls"]) for one in contended["callers"]] == [("look_up", 5)]
    assert re.search(r"cache\+0x8\n +from look_up +values\.c:\d+", summary)
    slowest = report("--view", "slowest")["slowest"]
    assert slowest[0]["value"] == "cache+0x8"


@skips.needs_zydis
def test_endless_values_take_bounded_memory_and_a_late_one_gets_its_row():
    command = [build("values.c"), "endless", 2000000]
    plain, _ = footprint(command, "plain")
    peak, size = footprint(["PHPROF_BY=take=arg1/int", *command], "phprof.out")
    assert peak - plain < 16 << 20 and size < 1 << 20
    found = counts()["take", "arg1"]
    assert sum(found.values()) == 2020000 and "(unknown)" not in found
    assert 19900 <= found["-7"] <= 20000
    assert "too many values of arg1" in phprof("report", "--view", "values").stdout
    assert {call["value"] for call in report("--view", "slowest")["slowest"]} <= set(found)


@skips.needs_zydis
def test_values_outlive_a_kill_with_that_of_the_open_call():
    assert record("take=arg1/int,kill=arg2", "killed", check=False).status == -signal.SIGKILL
    assert counts() == {("take", "arg1"): {"5": 1}, ("kill", "arg2"): {"9": 1}}


@pytest.mark.emulated
def test_labels():
    assert "phprof_label without an open region" in preload([build("values.c"), "labels"]).stderr
    assert counts() == {("request", "label"): {"GET 0": 100, "GET 1": 100, "(none)": 100},
                        ("inner", "label"): {"(null)": 300}}


@skips.needs_zydis
def test_values_follow_resets_and_phases_and_merge():
    record("take=arg1/int", "phases")
    assert counts() == {("take", "arg1"): {"2": 2, "3": 1}, ("across", "label"): {"kept": 1}}
    assert counts("--phase", "late")["take", "arg1"] == {"2": 1, "3": 1}
    record("take=arg1/int", "numbers")
    preload([build("values.c"), "endless", 7], settings(patch="take"))
    phprof("merge", *Path("phprof.out").iterdir(), "-o", "all.phprof")
    assert counts("all.phprof")["take", "arg1"] == {
        "-1": 1000, "0": 1000, "1": 1000, "2": 2, "3": 1, "7": 500, "(unknown)": 7}


@pytest.mark.emulated
@pytest.mark.parametrize("clang", [False, pytest.param(True, marks=skips.needs_newer("clang"))])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@skips.needs_zydis
def test_a_named_parameter_is_found_behind_any_others(clang, level):
    located("*after_*=wanted", build("parameters.cpp", "-std=c++17", level, clang=clang))
    assert list(counts().values()) == [{"42": 1}] * 11


@pytest.mark.parametrize("key, value", [
    ("=size", "64 to 127"), ("", "64 to 127"), ("=size/long", "100"), ("=text", "words"),
    ("=arg2/text", "words"), ("=colour", "-42"), ("=arg3", "-42"), ("=large", "4294967295"),
    ("=address", "sink"), ("=result", "-5")])
@skips.needs_zydis
def test_the_type_decides_how_a_value_reads(key, value):
    located(f"typed{key}", build("parameters.cpp", "-std=c++17", "-O2"))
    assert list(counts().values()) == [{value: 1}]


@pytest.mark.parametrize("by, reason", [
    ("typed=arg7", "arg1 to arg6"), ("typed=arg1/float", "AS is int"), ("=arg1", "FUNCTION"),
    ("typed=", "KEY is missing"), ("typed=a-b", "KEY is arg1"), (",", "holds no"),
    ("typed=real", "floating-point"), ("typed=lost", "no parameter 'lost', only real, size"),
    ("after_pair=a", "a structure"), ("after_pair=result", "void"),
    ("absent=n", "no such function"), ("_start=n", "no debug information"),
    ("open=errno/text", "with errno")])
def test_a_bad_key_is_refused_with_the_reason(by, reason):
    result = phprof("run", "--by", by, build("parameters.cpp", "-std=c++17", "-O0"), check=False)
    assert result.status == 2 and reason in result.stderr and not Path("phprof.out").exists()


@skips.needs_zydis
def test_without_the_command_a_name_only_times_its_function():
    said = record("take=number,take=arg9,absent=arg1", "numbers").stderr
    assert "arg1 to arg6" in said and "'absent' matched nothing" in said
    assert "needs debug information" in phprof("report").stdout.replace("\n", " ")
    assert rows()["take"]["calls"] == 3500


def test_pythons_allocations_by_size():
    phprof("run", "--by", "malloc", "/usr/bin/python3", "-c",
           "for _ in range(500): bytearray(3 << 20)")
    found = counts()["malloc", "arg1"]
    assert found["2097152 to 4194303"] == 500 and sum(found.values()) == rows()["malloc"]["calls"]


def test_gits_failed_opens_are_those_that_strace_sees():
    env = {"LC_ALL": "C", "HOME": Path.cwd()}
    run(["git", "init", "-q", "."], env)
    command = ["git", "status", "--ignored"]
    run(["strace", "-o", ".git/trace", "-Z", "-e", "trace=open,openat", *command], env)
    traced = Counter(re.findall(r"= -1 (E\w+)", Path(".git/trace").read_text()))
    phprof("run", "-o", ".git/runs", "--by", "open,fopen,opendir", *command, env=env)
    failed = sum(map(Counter, counts(".git/runs").values()), Counter())
    del failed["ok"]
    assert failed == traced and failed["ENOENT"] > 1


@skips.needs_libsqlite3
def test_sqlites_slowest_statement_by_its_text():
    slow = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000) "
            "select sum(i) from n;")
    phprof("run", "--by", "sqlite3_step,sqlite3_prepare_v2=arg2/text", "sqlite3", ":memory:",
           stdin=f"select 1;\n{slow}\nselect 1;\n")
    assert counts()["sqlite3_prepare_v2", "arg2"] == {"select 1;": 2, slow: 1}
    assert list(counts()["sqlite3_step", "sql"].items()) == [(slow, 2), ("select 1;", 4)]


@skips.needs_zydis
def test_top_shows_the_values_of_each_interval():
    variables = {"LD_PRELOAD": LIBRARY} | settings(by="take=arg1/int")
    with started([build("values.c"), "forever"], variables) as app:
        wait_until(lambda: "by arg1" in phprof("report", "-v", "values", check=False).stdout)
        shown = phprof("top", "--batch", "-n", 2, "-d", 0.2, app.pid).stdout
    assert re.search(r" take\n.* arg1=42\n", shown)


@skips.needs_zydis
def test_openmetrics_has_the_values_in_bounded_number():
    def calls_by_value():
        text = phprof("export", "--format", "openmetrics", "-o", "-").stdout
        return {sample.labels["value"]: sample.value
                for family in text_string_to_metric_families(text) for sample in family.samples
                if sample.name == "phprof_value_calls"}

    record("look=arg1/text", "texts")
    assert calls_by_value()["second"] == 2 and sum(calls_by_value().values()) == 12
    record("take=arg1/int", "endless", 1000)
    assert len(calls_by_value()) == 101 and sum(calls_by_value().values()) == 1010


@skips.needs_zydis
def test_a_named_parameter_of_a_running_process():
    with started([build("values.c"), "forever"]) as app:
        wait_until(lambda: Path(f"/proc/{app.pid}/stat").read_text().split()[2] == "S")
        phprof("attach", app.pid, "--by", "take=number,usleep=errno", "--for", "0.3s")
    assert {group: list(found) for group, found in counts().items()} in [
        {("take", "number"): ["42"], ("usleep", "errno"): errors}
        for errors in (["ok"], ["ok", "(unknown)"], ["(unknown)", "ok"])]


def test_diff_finds_the_value_that_became_slower():
    for side, microseconds in (("base", 2000), ("new", 30000)):
        phprof("run", "-q", "--repeat", 3, "-o", side, "--by", "nap=arg1/size,usleep=result", "--",
               build("values.c"), "naps", microseconds)
    phprof("run", "-q", "-o", "plain", "-p", "nap", build("values.c"), "naps", 1)

    def verdicts(*sides):
        found = json.loads(phprof("diff", "--format", "json", *sides).stdout)["values"]
        return {(row["name"], row["value"]): row["verdict"] for row in found}

    found = verdicts("base", "new")
    assert (found["nap", "1024 to 2047"], found["nap", "16384 to 32767"]) == ("vanished", "new")
    assert found["usleep", "0"] == "slower" and ("nap", "64 to 127") in found
    assert re.search(r"\nusleep +result=0 +slower", phprof("diff", "base", "new").stdout)
    assert not verdicts("plain", "new")


@skips.needs_zydis
def test_diff_keeps_the_values_of_functions_of_one_name_apart():
    helper = "static int helper(int number) { return number; }\n"
    Path("one.c").write_text(helper + "int two(void); int main(void) { return helper(0) + two(); }")
    Path("two.c").write_text(helper + "int two(void) { return helper(0) + helper(0); }")
    for side in ("base", "new"):
        run(["cc", "-finstrument-functions", "one.c", "two.c", "-o", f"{side}_app"])
        phprof("run", "-q", "-o", side, "--by", "helper=arg1/int", f"./{side}_app")
    found = json.loads(phprof("diff", "--format", "json", "base", "new").stdout)["values"]
    assert sorted((row["base_calls"], row["new_calls"]) for row in found) == [(1, 1), (2, 2)]


@pytest.mark.parametrize("command", [
    ["report", "-v", "values"], ["report", "-v", "slowest"], ["top", "--batch"],
    ["diff", "phprof.out", "phprof.out"],
    ["diff", "phprof.out", "phprof.out", "--format", "markdown"]])
@skips.needs_zydis
@skips.needs_libsqlite3
def test_a_long_text_keeps_its_start(command):
    statement = "select max(1, 2) as " + "long_" * 30 + "end;"
    phprof("run", "-q", "--by", "sqlite3_step", "sqlite3", ":memory:", stdin=statement)
    shown = phprof(*command, env={"COLUMNS": 100}).stdout
    assert "select max(1, 2) as long_long_" in shown and "end;" not in shown
